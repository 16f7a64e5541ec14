"""Live kprobes from kp probe, judged by the system calls that tests/fixtures/syscalls.c makes."""
import os
import re

import pytest

from harness.probes import (definitions, installed, line_of, numbered_lines, symbols, trace,
                            variables)


@pytest.fixture
def workload(guest, compile):
    """Runs the program, and returns its hits."""
    program = compile("syscalls.c", "-O2 -static")
    return lambda: [hit for hit in trace(guest, program) if hit.command == "syscalls"]


def values(hits, event):
    return [hit.values for hit in hits if hit.event == event]


def test_add_list_delete(guest, workload):
    added = guest.run("kp probe 'tcp_sendmsg size sk->sk_err'")
    assert added.stdout == "" and added.stderr.startswith("Added new event:\n  probe:tcp_sendmsg ")
    assert values(workload(), "tcp_sendmsg") == [
        {"size": 1234, "sk_err": 0}, {"size": 77, "sk_err": 0}]
    [listed] = guest.run("kp probe -l").lines
    assert re.fullmatch(r"  probe:tcp_sendmsg    \(on tcp_sendmsg@\S*net/ipv4/tcp\.c "
                        r"with size sk_err\)", listed)
    assert guest.run("kp probe -d 'tcp*'").stderr == "Removed event: probe:tcp_sendmsg\n"
    assert guest.run("cat $T/dynamic_events; kp probe -l").stdout == ""


def test_definition_written_to_tracefs(guest, workload):
    guest.run("kp probe --definition 'do_sys_openat2 $params' >> /sys/kernel/tracing/kprobe_events")
    hits = values(workload(), "do_sys_openat2")
    assert [list(hit) for hit in hits] == [["dfd", "filename", "how"]] * 2
    assert [hit["dfd"] for hit in hits] == [987, -100]


def test_externs(guest):
    listing = guest.run("kp probe -V schedule --externs --filter='cpu*'")
    assert listing.lines[:2] == ["Available variables at schedule", "\t@<schedule+0>"]
    names = {name for _, name in variables(listing)}
    assert names and all(name.startswith("cpu") for name in names)
    known = guest.run("grep -o ' cpu.*' /proc/kallsyms").stdout.split()
    assert names <= set(known)


def test_listed_line_is_hit(guest, compile):
    source = guest.kernel.source / "net/ipv4/icmp.c"
    start = line_of(source, "int icmp_rcv(")
    listing = guest.run("kp probe -L icmp_rcv")
    assert re.fullmatch(r"<icmp_rcv@/usr/src/linux-source-.*/net/ipv4/icmp\.c:0>", listing.lines[0])
    lines, text = numbered_lines(listing), source.read_text().split("\n")
    assert len(lines) > 20 and lines == {number: text[start - 1 + number] for number in lines}

    number = line_of(source, "if (icmph->type == ICMP_EXT_ECHO)") - start
    assert number in lines
    guest.run(f"kp probe 'icmp_rcv:{number} icmph->type'")
    # The echo request, then its reply, which a busy kernel may handle later.
    hits = trace(guest, f"{compile('syscalls.c', '-O2 -static')}; "
                        "until [[ $(grep -c icmp_rcv_L $T/trace) -ge 2 ]]; do :; done")
    assert values(hits, f"icmp_rcv_L{number}") == [{"type": 8}, {"type": 0}]


def test_arguments(guest, workload):
    guest.run("""kp probe -a 'do_sys_openat2 dfd name=filename:ustring how->flags pid_max' \
        -a 'user=do_sys_openat2 name=filename:string@user first=filename[0]@user' \
        -a 'do_sys_openat2%return result=$retval' \
        -a 'vfs_read count name=file->f_path.dentry->d_name.name:string file->f_inode->i_rdev \
            raw=%dx:u64 who=$comm' \
        -a 'tcp_sendmsg sk->__sk_common.skc_daddr sk->sk_kern_sock sk->sk_protocol'""")
    pid_max = int(guest.run("cat /proc/sys/kernel/pid_max").stdout)
    hits = workload()
    largefile = 0o100000
    assert values(hits, "do_sys_openat2")[0] == {
        "dfd": 987, "name": "no-such-file", "flags": os.O_WRONLY | os.O_APPEND | largefile,
        "pid_max": pid_max}
    assert values(hits, "user")[0] == {"name": "no-such-file", "first": ord("n")}
    assert values(hits, "do_sys_openat2__return") == [{"result": -9}, {"result": 3}]
    assert values(hits, "vfs_read") == [
        {"count": 4321, "name": "zero", "i_rdev": 1 << 20 | 5, "raw": 4321, "who": "syscalls"}]
    assert values(hits, "tcp_sendmsg") == [
        {"skc_daddr": 0x0100007f, "sk_kern_sock": 0, "sk_protocol": 6}] * 2


def test_points(guest, workload):
    source = guest.kernel.source / "fs/read_write.c"
    start = line_of(source, "ssize_t vfs_read(")
    line = source.read_text().split("\n").index(
        "\tret = rw_verify_area(READ, file, pos, count);", start) + 1
    points = {
        "relative": f"vfs_read:{line - start}", "absolute": f"fs/read_write.c:{line}",
        "lazy": "vfs_read;ret=rw_verify_area*", "in_file": "vfs_read@fs/read_write.c",
        "glob": "vfs_rea[d]", "offset": "vfs_read+0", "address": "0x$address",
    }
    specs = " ".join(f'-a "{name}={point} count"' for name, point in points.items())
    guest.run("address=$(grep -m1 ' vfs_read$' /proc/kallsyms | cut -c-16)\n"
              f"kp probe {specs}")
    assert sorted((hit.event, hit.values["count"]) for hit in workload()) == [
        (name, 4321) for name in sorted(points)]
    listed = guest.run("kp probe -l relative").stdout
    assert f"(on vfs_read:{line - start}@" in listed and listed.count("\n") == 1


def test_duplicate_names_are_distinct_places(guest):
    guest.run("kp probe load_elf_phdrs")
    addresses = guest.run("grep ' load_elf_phdrs$' /proc/kallsyms | cut -c-16").lines
    armed = guest.run("cut -c-16 /sys/kernel/debug/kprobes/list").lines
    assert len(addresses) == len(armed) == 2
    for symbol, probe in zip(sorted(addresses), sorted(armed)):
        assert int(probe, 16) - int(symbol, 16) in (0, 4)  # after endbr64


def test_kernel_accepts_every_printed_line(guest):
    allocator = "kmalloc_array_noprof" if guest.kernel.series == "6.12" else "kmalloc_array"
    printed = guest.run(f"""kp probe -D '{allocator} size' -D 'folio_unlock $params' \
        -D 'load_elf_phdrs $params' -D 'vfs_* $params' -D 'vfs_*%return $retval' \
        -D 'init_completion $vars' >definitions
        cat definitions >>$T/kprobe_events; cat definitions""")
    assert len(installed(guest)) == len(printed.lines) > 200


def test_offline_definitions_work_after_kaslr(guest, warm_kp, workload, tmp_path):
    printed = warm_kp("probe", "-k", guest.kernel.vmlinux, "-D", "vfs_read count pid_max",
                      "-D", "load_elf_phdrs")
    (tmp_path / "definitions").write_text(printed.stdout)
    pid_max = guest.run("cat definitions >>$T/kprobe_events; cat /proc/sys/kernel/pid_max").stdout
    assert len(installed(guest)) == len(definitions(printed)) == 3
    assert values(workload(), "vfs_read") == [{"count": 4321, "pid_max": int(pid_max)}]


def test_functions(guest):
    listed = guest.run("kp probe -F 'vfs_re* & !*.*'").lines
    assert listed == sorted({name for name, _ in symbols(guest.kernel.vmlinux)
                             if name.startswith("vfs_re") and "." not in name})


@pytest.mark.parametrize("spec, reason", [
    ("vfs_read+1", "instruction boundary"),
    ("vfs_read count:u31", "u31.*u32|u31.*u8"),
    ("do_int3", "blacklist"),
    ("ftrace_graph_ret_addr", "notrace|ftrace site|not traceable|cannot be traced"),
    ("start_kernel", "init|freed"),
    ("vfs_raed", "vfs_read"),
    ("schedule runqueues.nr_running", "per-CPU"),
])
def test_refusal_gives_the_reason(guest, spec, reason):
    result = guest.run(f"kp probe '{spec}' || {{ cat $T/dynamic_events; exit 1; }}", status=1)
    assert result.stdout == "" and re.search(reason, result.stderr, re.S)


def test_vmlinux_of_another_build_is_refused(guest, compile):
    other = compile("long.c", "-O2 -g -static -Dplain=vfs_read")
    assert "build" in guest.run(f"kp probe -k {other} vfs_read", status=1).stderr
    assert installed(guest) == []


def test_missing_debug_info_names_the_package(guest):
    message = guest.run("""unshare -m sh -ec '
        mount -t tmpfs none /usr/lib/debug; HOME=$PWD kp probe vfs_read:3'""", status=1).stderr
    assert f"linux-image-{guest.kernel.release}-dbg" in message
