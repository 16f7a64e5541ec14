"""The values that SDT markers record."""
import pytest

from harness.programs import LIBSTDCXX, PYTHON, add_lines, values_by_event

MARKS = "programs/marks.c"


def test_operands(guest, kp, compile):
    builds = {"gcc": ("gcc", "-O2 -g"), "O0": ("gcc", "-O0"), "clang": ("clang", "-O2"),
              "fixed": ("gcc", "-O2 -no-pie -fno-pie"), "lld": ("gcc", "-O2 -fuse-ld=lld"),
              "i386": ("gcc", "-O2 -m32 -idirafter /usr/include/x86_64-linux-gnu")}
    programs = {name: compile(MARKS, flags, cc=cc) for name, (cc, flags) in builds.items()}
    requests = ["constant=%demo:constant", "global=%demo:global", "indexed=%demo:indexed",
                "memory=%demo:memory arg1", "two=%other:two__sites"]
    pointers = ["text=%demo:text text=arg1:string"]
    add_lines(guest, *(kp("probe", "-x", program, "-D", "-", input="\n".join(
        f"{name}_{request}" for request in requests + pointers * (name != "i386")))
        for name, program in programs.items()))

    found = values_by_event(guest, " && ".join(map(str, programs.values())))
    for name in builds:
        assert found[f"{name}_constant"] == [{"arg1": 5, "arg2": -6}]
        assert found[f"{name}_global"] == [{"arg1": 77, "arg2": -6}]
        assert found[f"{name}_indexed"] in ([{"arg1": 30, "arg2": -6}], [{"arg2": -6}])
        assert found[f"{name}_memory"] == [{"arg1": 40}]
        assert found[f"{name}_two"] == [{"arg1": -6}, {"arg1": -5}]
        assert found[f"{name}_text"] == [{"text": "hello"}] * (name != "i386")


def test_semaphore(guest, compile):
    program = compile("programs/sem.c")
    guest.run(f"kp probe -x {program} sdt_demo:hit")
    assert values_by_event(guest, f"{program} | grep -v semaphore=0") == {
        "hit": [{"arg1": 1}, {"arg1": 2}, {"arg1": 3}]}


def test_semaphore_after_lld_with_segments_apart(guest, compile):
    """With the flag that kp advises, the kernel needs no help."""
    flag = "-Wl,-z,separate-loadable-segments"
    apart = compile("programs/sem.c", f"-O2 -g -fuse-ld=lld {flag}")
    assert flag not in guest.run(f"kp probe -x {apart} sdt_demo:hit").stderr
    assert len(values_by_event(guest, apart)["hit"]) == 3


def test_python(guest):
    (guest.dir / "job.py").write_text("def marked():\n    pass\n\n\nmarked()\n")
    guest.run(f"""
        kp probe -x {PYTHON} '%python:function__return file=arg1:string name=arg2:string line=arg3'
        echo 'name == "marked"' >$T/events/sdt_python/function__return/filter""")
    hit, = values_by_event(guest, f"{PYTHON} -I -S job.py")["function__return"]
    assert (hit["file"].rpartition("/")[2], hit["name"], hit["line"]) == ("job.py", "marked", 2)


def test_libstdcxx(guest, compile):
    guest.run(f"kp probe -x {LIBSTDCXX} -a '%libstdcxx:throw thrown=arg1:s32[1]' -a %catch")
    found = values_by_event(guest, compile("programs/throw.cc"))
    assert found["throw"] == [{"thrown": "{-1}"}]
    assert len(found["catch"]) == 1


@pytest.mark.series("6.12")
@pytest.mark.parametrize("setting", ["", "KP_NO_BPF=1"])
def test_every_call_of_a_python_function_is_seen(guest, tmp_path, setting):
    """Python 3.11 reaches its entry marker only while its line marker is on."""
    (tmp_path / "calls.py").write_text(
        "def clean():\n    pass\nfor _ in range(300):\n    clean()\n")
    result = guest.run(f"""
        entry='%python:function__entry name=arg2:string'
        ask() {{ {setting} kp "$@" -- /usr/bin/python3 -S calls.py; }}
        only='name == "clean"'
        ask trace -x /usr/bin/python3 "$entry" --filter "$only" | grep -c clean
        ask stat -x, --exec /usr/bin/python3 --latency "$entry,%python:function__return" \\
            --by name | grep -o ',clean,[0-9]*'
        ask stat -x, --exec /usr/bin/python3 --probe "$entry" --filter "$only" | cut -d, -f1
        ask stat -x, --exec /usr/bin/python3 --probe "$entry" --filter "$only" \\
            --probe '%python:line name=arg2:string' --filter "$only" | cut -d, -f1
        ask record -q --exec /usr/bin/python3 --probe "$entry"; kp script | grep -c '"clean"'
        kp probe -q --export calls.kp -x /usr/bin/python3 "$entry"
        ask trace --import calls.kp --filter "$only" | grep -c clean
        test -z "$(<$T/dynamic_events)"
        """)
    assert result.lines == ["300", ",clean,300", "300", "300", "300", "300", "300"]
    assert "skips it" not in result.stderr
