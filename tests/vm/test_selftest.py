"""kp test on real kernels."""
import re

import pytest


def verdicts(result):
    return dict(re.findall(r"^ *([\d.]+): .*?: (Ok|Skip|FAILED)", result.stdout, re.M))


def test_everything_works(bpf, guest):
    """The guest takes seconds to compile, so that is left to one kernel."""
    left_out = {"15.2", "15.3", "15.4", "16.1", "16.2"} if guest.kernel.series == "6.1" else set()
    result = bpf(f"""
        export TMPDIR=/dev/shm/scratch; mkdir -p $TMPDIR
        kp test --skip '{",".join(left_out)}'
        nothing_is_left; rmdir $TMPDIR""", timeout=400)
    found = verdicts(result)
    assert len(found) == 40
    assert {number for number, verdict in found.items() if verdict != "Ok"} == left_out, result


@pytest.mark.series("6.12")
def test_what_is_missing_is_skipped_with_its_cure(bpf):
    user = bpf("HOME=/dev/shm setpriv --reuid 1000 --regid 1000 --clear-groups kp test 1 uprobe")
    assert set(verdicts(user).values()) == {"Skip"}
    assert "sudo" in user.stdout and "perf_event_paranoid" in user.stdout
    bare = bpf("""unshare -m sh -c 'umount $T /sys/kernel/debug/tracing /sys/kernel/debug
                                    CLANG=absent kp test 1.1 15.2' 2>/dev/null""")
    assert verdicts(bare) == {"1.1": "Skip", "15.2": "Skip"}
    assert "mount -t tracefs" in bare.stdout and "apt install clang" in bare.stdout


@pytest.mark.series("6.12")
def test_symbols_that_differ_are_a_failure(bpf):
    result = bpf("""
        sed 's/ vfs_read$/ vfs_misread/' /proc/kallsyms >/dev/shm/kallsyms
        unshare -m sh -c 'mount --bind /dev/shm/kallsyms /proc/kallsyms; kp test 4'""", status=1)
    assert verdicts(result) == {"4": "FAILED"}
    assert re.search(r"1 of \d+ symbols .* vfs_misread", result.stdout)
