"""What kp refuses before it loads any BPF."""
import pytest

from harness.bpf import BPF_FLAGS, HOOK_FLAGS, SOURCES


@pytest.mark.parametrize("words, said", [
    ("--by comm", "need a probe"),
    ("--probe f --by a,,b", "empty key"),
    ("--probe f --by a --by a", "twice"),
    ("--probe f --by a,b,c,d,e,f,g,h,i", "at most 8 keys"),
    ("--probe f --hist a --hist b", "one argument"),
    ("--probe f --top 5", "--top needs"),
    ("--probe f --by a --top 0", "--top"),
    ("--probe f --by a -r 2", "-r cannot"),
    ("--probe f --by a -a -A", "Use --by cpu"),
    ("--probe f --max-keys 5", "--max-keys needs"),
    ("--probe f --by a --max-keys 0", "--max-keys"),
    ("--latency f --hist a", "cannot be combined"),
    ("--latency f --probe g", "takes arguments itself"),
    ("--latency f:3", "no return to time"),
    ("--latency sdt_a:b", "no return to time"),
    ("--latency a,b,c", "two probes"),
])
def test_bad_questions(kp, words, said):
    assert said in kp("stat", *words.split(), "--", "true", status=2).stderr


def record(kp, *words, **options):
    result = kp("record", "-e", "cpu-clock", *words, "--", "true", status=1, **options)
    assert not (kp.cwd / "perf.data").exists()
    return result.stderr


@pytest.mark.parametrize("option", ["--bpf-filter", "--hook"])
def test_code_that_does_not_compile(kp, tmp_path, option):
    (tmp_path / "-my code.c").write_bytes(
        b"\xef\xbb\xbfint f(void)\r\n{\r\n\treturn oops;\r\n}\r\n")
    (tmp_path / "tmp").mkdir()
    said = record(kp, f"{option}=-my code.c", env={"TMPDIR": tmp_path / "tmp"})
    assert "-my code.c:3:" in said and "oops" in said and "does not compile" in said
    assert list((tmp_path / "tmp").iterdir()) == []
    assert "No such file" in record(kp, option, "absent.c")
    assert "not a regular file" in record(kp, option, ".")


def test_a_missing_compiler(kp):
    said = record(kp, "--bpf-filter", SOURCES / "every_other.c", env={"CLANG": "clang-none"})
    assert "needs clang-none" in said and "apt install clang" in said


def test_a_compiler_with_options(kp, tmp_path):
    (tmp_path / "hook.c").write_text("#ifdef MINE\n#error the option came through\n#endif\n")
    assert "option came through" in record(kp, "--hook", "hook.c", env={"CC": "cc -DMINE"})


def test_objects_that_are_no_filter(kp, compile, tmp_path):
    (tmp_path / "empty.c").write_text("")
    (tmp_path / "two.c").write_text("#include <kp/filter.h>\n" + "".join(
        f'SEC("kp_filter") int {name}(void *ctx) {{ return 1; }}\n' for name in "ab"))
    (tmp_path / "xdp.c").write_text(
        '#include <kp/filter.h>\nSEC("xdp") int a(void *ctx) { return 1; }')
    (tmp_path / "cut.o").write_bytes(
        compile(SOURCES / "every_other.c", BPF_FLAGS, cc="clang").read_bytes()[:500])
    for name, said in [("empty.c", "holds no program"), ("two.c", "more than one"),
                       ("xdp.c", "so it is no filter"), ("cut.o", "cannot read the BPF object"),
                       ("/bin/true", "not a BPF object")]:
        assert said in record(kp, "--bpf-filter", name)


def test_libraries_that_are_no_hook(kp, compile, tmp_path):
    (tmp_path / "other.c").write_text("void record_begin(void) {}")
    (tmp_path / "unlinked.c").write_text("void gone(void); void record_end(void) { gone(); }")
    (tmp_path / "early.c").write_text(
        "__attribute__((constructor)) static void early(void) { __builtin_abort(); }")
    assert "neither record_start nor record_end" in record(kp, "--hook", "other.c")
    assert "undefined symbol: gone" in record(kp, "--hook", "unlinked.c")
    assert "start-up code" in record(kp, "--hook", compile(tmp_path / "early.c", HOOK_FLAGS))
