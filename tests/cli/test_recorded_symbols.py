"""Which file and symbol an address of a recording belongs to."""
import re
import shutil

import pytest

from harness.process import run
from harness.recording import CALLCHAIN, Program, Recording, build_id

FLAGS = "-O1 -g -fno-omit-frame-pointer"


def symbols(kp, *options):
    return [line.split(None, 1)[1] for line in kp("script", "-F", "ip,sym", *options).lines]


def record(kp, program, *addresses):
    made = Recording()
    event = made.clock()
    made.start(program)
    for address in addresses:
        made.sample(event, address)
    made.save(kp.cwd)


@pytest.mark.parametrize("flags", ["-no-pie", "-static", "-fuse-ld=lld", "-Wl,--build-id=md5"])
def test_layouts(kp, compile, flags):
    program = Program(compile("paths.c", f"{FLAGS} {flags}"))
    record(kp, program, program["hit"], program["main"] + 1)
    assert symbols(kp) == ["hit", "main"]


@pytest.mark.parametrize("cc, flags", [("gcc", ""), ("gcc", "-fcf-protection -Wl,-z,ibtplt"),
                                       ("aarch64-linux-gnu-gcc", "")])
def test_plt_entries(kp, compile, cc, flags):
    program = Program(compile("paths.c", f"-O0 {flags}", cc=cc))
    listing = run(cc.replace("gcc", "objdump"), "-d", program.path).stdout
    record(kp, program, program.base + int(re.search(r"(\w+) <atoi@plt>:", listing)[1], 16))
    assert symbols(kp) == ["atoi@plt"]


def test_demangling(kp, compile, tmp_path):
    (tmp_path / "c.cc").write_text("template <class A, class B> struct Box { static int f() "
                                   "{ return 0; } }; int main() { return Box<int, char>::f(); }")
    program = Program(compile(tmp_path / "c.cc", "-O0"))
    record(kp, program, program["_ZN3BoxIicE1fEv"], program["main"])
    assert symbols(kp, "-S", "Box<int, char>::f,other") == ["Box<int, char>::f"]
    assert symbols(kp, "--no-demangle")[0] == "_ZN3BoxIicE1fEv"


def test_maps_follow_threads_fork_exec_and_overlaps(kp, paths, compile):
    other = Program(compile("paths.c", f"{FLAGS} -Dhit=second_hit", name="other"))
    made = Recording()
    event = made.clock()
    made.start(paths)
    made.fork(10, 10, 11)
    made.fork(10, 20)
    made.fork(10, 30)
    made.start(other, 20)
    made.mmap("//anon", paths["hit"], 1, 0, pid=30)
    for pid, tid in (10, 11), (20, 20), (30, 30), (10, 10), (40, 40):
        made.sample(event, paths["hit"], pid=pid, tid=tid)
    made.sample(event, paths["main"], pid=30)
    made.save(kp.cwd)
    assert [line.split()[::2] for line in kp("script", "-F", "comm,ip,sym").lines] == [
        ["paths", "hit"], ["other", "second_hit"], ["paths", "[unknown]"], ["paths", "hit"],
        [":40", "[unknown]"], ["paths", "main"]]


def test_a_call_that_ends_its_function_belongs_to_it(kp, paths):
    made = Recording()
    event = made.clock(CALLCHAIN)
    made.start(paths)
    made.sample(event, paths["leaf"], paths["leaf"])
    made.save(kp.cwd)
    assert kp("script", "-F", "sym").stdout.split() == ["leaf", "hit"]


def test_a_changed_file_is_never_used(kp, paths, compile):
    program = Program(kp.cwd / shutil.copy(paths.path, kp.cwd / "my program"))
    record(kp, program, program["hit"])
    shutil.copy(compile("paths.c", f"{FLAGS} -Dhit=second_hit", name="other"), program.path)
    result = kp("script", "-F", "ip,sym")
    assert "[unknown]" in result.stdout
    assert "my program has changed" in result.stderr and build_id(paths.path) in result.stderr

    old = kp.cwd / "root" / program.path.relative_to("/")
    old.parent.mkdir(parents=True)
    shutil.copy(paths.path, old)
    assert symbols(kp, "--symfs", "root") == ["hit"]
    kp("buildid-cache", "-a", old)
    shutil.rmtree(kp.cwd / "root")
    assert symbols(kp) == ["hit"]


@pytest.mark.parametrize("flags", ["", "-fuse-ld=lld"])
def test_a_debug_file_alone_gives_names(kp, compile, flags):
    program = Program(shutil.copy(compile("paths.c", f"{FLAGS} {flags}"), kp.cwd / "gone"))
    record(kp, program, program["hit"])
    id = build_id(program.path)
    debug = kp.cwd / f"root/usr/lib/debug/.build-id/{id[:2]}/{id[2:]}.debug"
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", program.path, debug)
    program.path.unlink()
    assert symbols(kp, "--symfs", "root") == ["hit"]
    assert "does not hold it" in kp("annotate", "--symfs", "root", status=1).stderr


def test_kallsyms_of_another_boot(kp):
    text, module = 0xffffffff9a000000, 0xffffffffc0500000
    (kp.cwd / "kallsyms").write_text(
        "ffffffff81000000 T _text\nffffffff81000100 T first\nffffffff81000200 t second\n"
        "ffffffff81000300 T _etext\nffffffffc0100000 t one\t[my_fs]\n"
        "ffffffffc0100080 t two\t[my_fs]\n")
    made = Recording()
    event = made.clock()
    made.mmap("[kernel.kallsyms]_text", text, 0x300, text, pid=-1)
    made.mmap("/lib/modules/x/my-fs.ko.xz", module, 0x4000, 0, pid=-1)
    for address in text + 0x1ff, text + 0x200, module + 0x84, text + 0x100000:
        made.sample(event, address)
    made.save(kp.cwd)
    lines = kp("script", "-F", "sym,symoff,dso", "--kallsyms", "kallsyms").lines
    assert [line.strip() for line in lines] == [
        "first+0xff ([kernel.kallsyms])", "second+0x0 ([kernel.kallsyms])", "two+0x4 ([my_fs])",
        "[unknown] ([unknown])"]
    result = kp("script")
    assert "no kernel symbols" in result.stderr and "--kallsyms" in result.stderr


def test_the_default_parent_is_a_system_call(kp):
    text = 0xffffffff81000000
    (kp.cwd / "kallsyms").write_text("".join(
        f"{text + 0x100 * n:x} T {name}\n"
        for n, name in enumerate(["_text", "vfs_read", "__x64_sys_read", "_etext"])))
    made = Recording()
    event = made.clock(CALLCHAIN)
    made.mmap("[kernel.kallsyms]_text", text, 0x300, text, pid=-1)
    made.sample(event, text + 0x100, text + 0x210)
    made.save(kp.cwd)
    assert kp("report", "-qt,", "-s", "parent", "--kallsyms", "kallsyms").lines == [
        "100.00%,100.00%,__x64_sys_read"]


def test_a_large_jit_map(kp):
    """Runtimes append to it for as long as they run."""
    made = Recording()
    event = made.clock()
    made.mmap("//anon", 0x10000, 0x10000, 0)
    for address in 0x10004, 0x10020, 0x10100:
        made.sample(event, address)
    made.save(kp.cwd)
    (kp.cwd / "root/tmp").mkdir(parents=True)
    (kp.cwd / "root/tmp/perf-10.map").write_bytes(
        b"10000 10 JS:*f a.js:1\r\n\nnonsense\n" + b"90000 8 %s\n" % (b"x" * 2000) * 9000
        + b"0x10020 0x8 last")
    assert symbols(kp, "--symfs", "root") == ["JS:*f a.js:1", "last", "[unknown]"]


def test_thousands_of_files_under_a_low_descriptor_limit(kp, paths):
    made = Recording()
    event = made.clock()
    for number in range(2000):
        (kp.cwd / f"lib{number}").symlink_to(paths.path)
        made.mmap(kp.cwd / f"lib{number}", paths.text[0] + (number << 16), *paths.text[1:])
        made.sample(event, paths["hit"] + (number << 16))
    made.save(kp.cwd)
    result = run("prlimit", "--nofile=16", kp.path, "report", "-q", "-s", "dso,symbol", cwd=kp.cwd,
                 env={"HOME": kp.home})
    assert result.stdout.count("[.] hit\n") == 2000
