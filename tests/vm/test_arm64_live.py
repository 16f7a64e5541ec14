"""What is particular to arm64, in its guest. Tests elsewhere with the mark arm64 run there too."""
import re

import pytest

from harness.bpf import counts, documents
from harness.calls import counted, traced_calls, true_calls
from harness.capture import json_lines
from harness.probes import file_offset, symbols
from harness.process import run

pytestmark = [pytest.mark.arm64, pytest.mark.series("arm64")]
TAILS = "returns/tails.c"
WRITE = "dd if=/dev/zero of=/dev/null bs=77 count=3 status=none"


def fields(result):
    return [hit["fields"] for hit in json_lines(result.stdout)]


def test_kernel_function_has_one_entry_and_one_return(bpf):
    result = bpf(f"""
        kp trace --json 'vfs_write count' 'vfs_write%return count $retval' -- {WRITE}
        KP_NO_BPF=1 kp trace --json 'vfs_write count' 'vfs_write%return count $retval' -- {WRITE}
        """)
    assert fields(result) == [{"count": 77}, {"count": 77, "ret": 77}] * 6


def test_current_and_per_cpu(bpf):
    hits = json_lines(bpf("kp trace --json 'vfs_write current->pid current->comm "
                          f"this_cpu(runqueues).cpu' -- taskset -c 1 {WRITE}").stdout)
    assert [hit["fields"] for hit in hits] == [{"pid": hits[0]["tid"], "comm": "dd", "cpu": 1}] * 3


def test_latency_and_keys_of_a_kernel_call(bpf):
    timed, returned = documents(bpf(f"""
        ask --latency 'vfs_write count' --by count -- {WRITE}
        ask --probe 'vfs_write%return $retval' --by ret -- {WRITE}"""))
    assert counts(timed) == counts(returned) == {77: 3}


def test_path_through_a_kernel_function(bpf, kernel):
    hits = json_lines(bpf("kp trace --json --path do_mkdirat -- sh -c 'mkdir -p /run/made; "
                          "mkdir /run/made 2>&-; rmdir /run/made'").stdout)[-2:]
    source = (kernel.source / "fs/namei.c").read_text().splitlines()
    assert [(hit["fields"]["ret"], any("vfs_mkdir" in source[line - 1] for line in hit["path"]))
            for hit in hits] == [(0, True), (-17, False)]


@pytest.mark.parametrize("name", ["mine", "errno"])
def test_thread_locals_are_refused(guest, compile, name):
    program = compile("arm64/own_data.c", "-O2 -g -pthread")
    result = guest.run(f"kp trace -x {program} 'look {name}' -- {program}", status=1)
    assert "no probe can read the thread pointer" in result.stderr and not result.stdout


def test_kernel_refuses_the_instructions_that_kp_does(guest, compile):
    """It says so only while a process has the file mapped."""
    program = compile("arm64/instructions.c")
    starts = dict(symbols(program))
    places = {f"{name}_{index}": file_offset(program, starts[name] + 4 * index)
              for name, count in (("refused", 26), ("allowed", 15)) for index in range(count)}
    (guest.dir / "lines").write_text(
        "".join(f"p:try/{name} {program}:{offset:#x}\n" for name, offset in places.items()))
    result = guest.run(f"""read -r < <({program}); cat lines >$T/uprobe_events; cd $T/events/try
        for name in {' '.join(places)}; do if echo 1 >$name/enable; then echo $name; fi; done""")
    assert result.lines == [name for name in places if name.startswith("allowed")]


def test_returns_with_signed_addresses(guest, compile):
    program = compile(TAILS, "-O2 -g -mbranch-protection=standard")
    names = "chain", "either", "parity", "table"
    assert traced_calls(guest, program, *names) == true_calls(program, *names)
    program = compile("returns/deep.c", "-O1 -g -mbranch-protection=standard")
    assert counted(guest, program, "rec", "rec%return") == [100, 100]


def test_retaa_is_refused_and_the_advice_works(guest, compile):
    program = compile(TAILS, "-O0 -g -mbranch-protection=standard -march=armv8.3-a")
    said = guest.run(f"kp trace -x {program} chain%return -- true", status=1).stderr
    assert "authenticates a pointer" in said and "--uretprobe" in said
    assert traced_calls(guest, program, "chain", options="--uretprobe") == true_calls(program,
                                                                                      "chain")


def test_stack_with_signed_addresses(bpf, guest, compile):
    program = compile("arm64/own_data.c", "-O1 -g -pthread -mbranch-protection=standard")
    bpf(f"""kp trace --json -o own -g -n 1 -x {program} look -- {program}
            kp trace --json -o kernel -g -n 1 'do_rmdir%return' -- {program}""")
    own, kernel = ([frame["symbol"] for frame in hit["stack"]] for name in ("own", "kernel")
                   for hit in json_lines((guest.dir / name).read_text()))
    assert own[:3] == ["look", "work", "main"]
    assert {"__arm64_sys_unlinkat", "invoke_syscall", "start_thread"} <= set(kernel)


@pytest.mark.parametrize("backend", ["", "export KP_NO_BPF=1"], ids=["bpf", "tracefs"])
def test_stack_at_an_entry_has_the_direct_caller(bpf, guest, compile, backend):
    """It is only in the link register."""
    program = compile("arm64/own_data.c", "-O1 -g -pthread -mbranch-protection=standard")
    bpf(f"""{backend}
        kp trace --json -o hits --call-graph fp -n 3 do_rmdir -x {program} look look%return \\
            -- {program}""")
    stacks = [[frame["symbol"] for frame in hit["stack"]][:3]
              for hit in json_lines((guest.dir / "hits").read_text())]
    assert stacks == [["look", "work", "main"]] * 2 + [
        ["do_rmdir", "__arm64_sys_unlinkat", "invoke_syscall"]]


def test_stacks_as_keys_have_the_direct_caller(bpf):
    by_stack, by_ustack = (result.split() for result in bpf(f"""
        kp stat --probe vfs_write --by stack -- {WRITE}; echo NEXT
        kp stat --probe vfs_write --by ustack -- {WRITE}""").stdout.split("NEXT"))
    calls = [word.partition("+")[0] for word in by_stack if "sys_write" in word]
    assert calls[0] == "ksys_write" and calls[-1] == "__arm64_sys_write"
    assert not any("ksys_write" in word or "0xffff8" in word for word in by_ustack)


def test_pattern_of_system_calls(bpf):
    [answer] = documents(bpf(
        f"ask --no-inlines --probe '__arm64_sys_*write*' --by comm -- {WRITE}; nothing_is_left",
        timeout=300))
    assert counts(answer) == {"dd": 3} and answer["groups"][0]["event"] == "__arm64_sys_write"


@pytest.mark.parametrize("words", ["trace --watch vm_swappiness", "why socket", "why"])
def test_what_is_for_x86_alone_is_refused(bpf, words):
    result = bpf(f"kp {words} -- echo ran", status=1)
    assert "x86-64" in result.stderr and not result.stdout


def test_frames_that_the_kernel_printed(bpf, kernel):
    result = bpf(f"""
        sleep 100 & await "grep -q nsleep /proc/$!/stack"
        kp probe -s {kernel.source} -L - </proc/$!/stack
        kp trace "$(grep -o '__arm64_sys_clock_nanosleep.*' /proc/$!/stack)" \\
            -- sh -c 'sleep 0.01; sleep 0.01; sleep 0.01'
        dmesg -C; echo l >/proc/sysrq-trigger; dmesg | kp probe -s {kernel.source} -L -
        """, timeout=300)
    for call in "hrtimer_nanosleep(", "kc->nsleep(", "syscall_fn(regs)", "__handle_sysrq(":
        assert call in result.stdout
    assert len(re.findall(r"\d: __arm64_sys_clock_nanosleep\+\d+", result.stdout)) == 3


def test_kallsyms_without_text(bpf):
    """As without CONFIG_KALLSYMS_ALL: from _stext to _etext, and the modules."""
    result = bpf(f"""
        sed -n '/ _stext$/,/ _etext$/p' /proc/kallsyms >/run/kallsyms
        unshare -m bash -ec 'mount --bind /run/kallsyms /proc/kallsyms
            kp trace --json -g "vfs_write count vm_swappiness" -- {WRITE}'""", timeout=300)
    assert fields(result) == [{"count": 77, "vm_swappiness": 60}] * 3 and "BPF" not in result.stderr
    assert [frame["symbol"] for frame in json_lines(result.stdout)[0]["stack"]][:2] == [
        "vfs_write", "ksys_write"]


def test_module_that_starts_with_its_plt(bpf, guest, kernel):
    """Debian's loop.ko, linked again in the order that lld gives its sections."""
    (guest.dir / "layout").write_text(
        "SECTIONS { .plt 0 : { *(.plt) } .text.ftrace_trampoline 0 : { *(.text.ftrace_trampoline) }"
        " /DISCARD/ : { *(.BTF) } }")
    run("ld.lld", "-r", "--build-id", "-T", "layout", "-o", "loop.ko", kernel.debug_module("loop"),
        cwd=guest.dir)
    result = bpf(f"""
        ! test -e /sys/module/loop || rmmod loop
        insmod loop.ko; trap 'rmmod loop' EXIT
        [[ $(</sys/module/loop/sections/.plt) < $(</sys/module/loop/sections/.text) ]]
        installed=/lib/modules/{kernel.release}/kernel/drivers/block/loop.ko
        unshare -m bash -ec "mount --bind loop.ko /usr/lib/debug$installed
            mount --bind loop.ko $installed.xz
            export HOME=$(mktemp -d)
            kp trace --json -g -m ./loop.ko 'loop_control_ioctl cmd' -- losetup -f"
        """, timeout=300)
    [hit] = json_lines("\n".join(line for line in result.lines if line.startswith("{")))
    assert hit["fields"] == {"cmd": 0x4c82}
    assert hit["stack"][0]["symbol"] == "loop_control_ioctl"
