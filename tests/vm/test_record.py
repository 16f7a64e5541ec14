"""kp record, as Debian's perf reads it."""
import re

import pytest

from harness.capture import FIRST_POKE, HELPERS, POKE, perf, pokes

pytestmark = pytest.mark.series("6.12")  # the kernels do not differ in any of this


def script(folder, name="perf.data", *arguments):
    return perf(folder, "script", "-i", name, *arguments).stdout


def test_file_pipe_and_compression(guest, hits, tmp_path):
    result = guest.run(f"""
        export HOME=$PWD
        kp record -q -e {POKE} ./hits 3
        kp record -q -z -o packed -e {POKE} ./hits 3000
        kp record -q -o - -e {POKE} --filter 'pid > {FIRST_POKE + 6}' \\
            sh -c 'echo noise; ./hits 10' >pipe
        kp record -q -o fifth -c 5 -e {POKE} taskset 1 ./hits 20
        kp record -e {POKE} ./hits 40 family || exit
        kp record -q -o failed -e {POKE} ./hits 1 fail""", status=7)
    assert "perf.data (120 samples)" in result.stderr
    assert pokes(script(tmp_path)) == list(range(40)) * 3
    assert pokes(script(tmp_path, "perf.data.old")) == [0, 1, 2]
    assert pokes(script(tmp_path, "packed")) == list(range(3000))
    assert (tmp_path / "packed").stat().st_size < 100000
    assert pokes(script(tmp_path, "fifth")) == [4, 9, 14, 19]
    piped = perf(tmp_path, "script", "-i", "-", input=(tmp_path / "pipe").read_bytes())
    assert pokes(piped.stdout) == [7, 8, 9]

    header = perf(tmp_path, "report", "-i", "perf.data", "--header-only", "-I").stdout
    for text in (f"os release : {guest.kernel.release}", f"record -e {POKE} ./hits 40 family",
                 "nrcpus online : 2", "CPU 1: Core ID"):
        assert text in header


def test_stacks_of_a_running_process(guest, hits, tmp_path):
    guest.run(HELPERS + f"""
        export HOME=$(mktemp -d)
        serve
        kp record -q -e {POKE} -e sched:sched_switch --call-graph dwarf -p $server -- \\
            bash -c 'ask 2; ./hits 5'
        kp record -q -o faults -e faults -c 1 -d -g --switch-events -a -- ./hits 1
        cp -r ~/.debug .""")
    text = script(tmp_path)
    assert pokes(text) == [0, 1] and text.startswith("hits ")
    stack = r"getpgid:.*\n.* syscall\+.*\n.* hit\+.*\n.* repeat\+.*\n.* serve\+"
    assert len(re.findall(stack, text)) == 2
    assert re.search(r" __schedule\+\w+ \(\[kernel.kallsyms\]\)", text)
    program = (tmp_path / "hits").resolve()
    assert str(program) in perf(tmp_path, "buildid-list", "-i", "perf.data").stdout
    assert list((tmp_path / ".debug").glob(f"{str(program)[1:]}/*/elf"))

    text = script(tmp_path, "faults", "-F", "comm,tid,addr,ip,sym", "--show-switch-events")
    assert "PERF_RECORD_SWITCH_CPU_WIDE" in text and re.search(r"^hits +\d+ +7f\w{10}", text, re.M)


def test_perf_names_the_functions_of_modules(guest):
    result = guest.run("""
        export HOME=$PWD
        kp record -q --module overlay --probe ovl_getattr -- stat /etc >/dev/null
        perf script -F ip,sym | tail -1; kp script -F ip,sym | tail -1""")
    assert [line.split()[1] for line in result.lines] == ["ovl_getattr"] * 2


def test_a_user_may_record_their_own_stacks(guest):
    result = guest.run("""
        cp "$(command -v kp)" /run/userkp
        user() { setpriv --reuid 65534 --clear-groups --regid 65534 /run/userkp "$@" 2>&1 || :; }
        level=/proc/sys/kernel/perf_event_paranoid; before=$(<$level)
        echo 3 >$level; user list hw
        echo 2 >$level; user record -Ng -e faults -c 1 -o /dev/null true
        echo $before >$level""")
    assert re.search(r"paranoid hides.*\n.*Captured .*\([1-9]\d+ samples", result.stdout)


def test_cpus_and_cgroups(guest, hits, tmp_path):
    guest.run(f"""
        kp record -qN -o cpu -e {POKE} -C 1 -- sh -c 'taskset 1 ./hits 3; taskset 2 ./hits 4'
        mkdir /sys/fs/cgroup/a
        kp record -qN -o group -e {POKE} -G a -- \\
            sh -c './hits 9; echo 0 >/sys/fs/cgroup/a/cgroup.procs; ./hits 2'
        rmdir /sys/fs/cgroup/a""")
    assert pokes(script(tmp_path, "cpu")) == [0, 1, 2, 3]
    assert pokes(script(tmp_path, "group")) == [0, 1]


def test_overwrite_keeps_the_newest(guest, hits, tmp_path):
    guest.run(HELPERS + f"""
        export -f await
        kp record -qN --overwrite -m 1 -e {POKE} -- taskset 1 bash -c '
            ./hits 500; size=$(stat -c %s perf.data); kill -USR2 $PPID
            grew() {{ (($(stat -c %s perf.data) > size + 4000)); }}
            await grew; sleep 0.3; ./hits 2000'""")
    seen = pokes(script(tmp_path))
    kept = len(seen) // 2
    assert 30 < kept < 100 and seen == [*range(500 - kept, 500), *range(2000 - kept, 2000)]


def test_counts_every_lost_sample(guest, hits, tmp_path):
    result = guest.run(f"kp record -qN -m 1 -e {POKE} ./hits 5000 stall")
    lost = int(re.search(rf"lost (\d+) samples of {POKE}", result.stderr)[1])
    assert lost > 0 and lost + len(pokes(script(tmp_path))) == 5000


def test_a_full_disk_or_a_kill_leaves_a_recording(guest, hits, tmp_path):
    result = guest.run(HELPERS + f"""
        mkdir -p /run/small; mount -t tmpfs -o size=100k none /run/small
        kp record -N -o /run/small/full -e {POKE} ./hits 5000 && exit 1
        cp /run/small/full .; umount /run/small

        mkfifo /run/live
        kp record -q --no-delay -o - -e {POKE} -- sh -c './hits 1; exec sleep 1000' >/run/live &
        grep -qa hits /run/live && echo seen

        kp record -o killed -e {POKE} -- sh -c './hits 2000; exec sleep 1000' & recorder=$!
        has_all() {{ (($(stat -c %s killed) > 2000 * 88)); }}
        await has_all 2>/dev/null; kill -9 $recorder""")
    assert "No space left on device" in result.stderr and result.lines == ["seen"]
    for name in "full", "killed":
        seen = sorted(pokes(script(tmp_path, name)))
        assert len(seen) > 500 and len(set(seen)) == len(seen)
