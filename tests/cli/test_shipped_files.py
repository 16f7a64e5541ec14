"""Files as distributions ship them get the answers of the same build with plain debug info."""
import random
import re
import shutil
import struct

import pytest

from harness import FIXTURES
from harness.elf import Elf
from harness.probes import definitions, file_offset, instructions, symbol_offsets, symbols
from harness.process import run
from harness.programs import PYTHON
from harness.recording import Program, Recording

WORK = FIXTURES / "programs/work.c"
OTHER = """struct other { char pad[40]; long late; };
    long sum(struct other *o, int n) {
        long total = 0;
        for (int i = 0; i < n; i++) { total += o[i].late; __asm__ volatile("nop" :: "r"(total)); }
        return total;
    }"""


def shell(script, folder):
    return run("sh", "-ec", script, cwd=folder)


@pytest.fixture
def mini(compile, tmp_path):
    """./work with MiniDebugInfo, made as gdb's manual says. Returns the unstripped program."""
    whole = compile(WORK, "-O1 -g")
    shell(f"""nm --defined-only {whole} | awk '$2 ~ /[Tt]/ {{ print $3 }}' >keep
        objcopy --only-keep-debug {whole} inner
        objcopy -S -R .comment --keep-symbols=keep inner
        xz inner
        strip {whole} -o work
        objcopy --add-section .gnu_debugdata=inner.xz work""", tmp_path)
    return whole


def test_mini_debug_info(kp, mini, tmp_path):
    [probe] = definitions(kp("probe", "-x", "./work", "-D", "work"))
    assert [probe.offset] == symbol_offsets(mini, "work")
    [leaving] = definitions(kp("probe", "-x", "./work", "-D", "work%return"))
    assert dict(instructions(mini, "work"))[leaving.offset - probe.offset].strip() == "ret"
    assert kp("probe", "-x", "./work", "-F").lines == kp("probe", "-x", mini, "-F").lines

    program = Program(mini)
    program.path = tmp_path / "work"
    made = Recording()
    event = made.clock()
    made.start(program)
    made.sample(event, program["work"] + 1)
    made.save(tmp_path)
    assert kp("script", "-F", "ip,sym").stdout.split()[1] == "work"


@pytest.mark.parametrize("command", ["head -c 200 inner.xz", "echo text | xz", "echo text"])
def test_damaged_mini_debug_info(kp, mini, tmp_path, command):
    shell(f"{command} >bad; objcopy --update-section .gnu_debugdata=bad work", tmp_path)
    said = kp("probe", "-v", "-x", "./work", "-D", "work", status=1).stderr
    assert "has no function 'work'" in said and ".gnu_debugdata of" in said


def answers(kp, folder):
    """With a new index each time."""
    shutil.rmtree(kp.home / ".debug", ignore_errors=True)
    asked = [("-D", "work j->id j->name:string tries limit calls"), ("-V", "work"), ("-L", "work"),
             ("-D", "sum o->late n"), ("-V", "sum:3"), ("-L", "sum"), ("-V", "main:3")]
    return [kp("probe", "-x", folder / "work", *query).stdout for query in asked]


def build(folder, command):
    (folder / "other.c").write_text(OTHER)
    shell(f"{command} -c {WORK} other.c; {command} work.o other.o -o work", folder)


def test_supplementary_file(kp, tmp_path):
    build(tmp_path, "gcc -O2 -g")
    wanted = answers(kp, tmp_path)
    shell("cp work twin; dwz -5 -m common.sup work twin", tmp_path)
    assert ".debug_sup" in Elf(tmp_path / "work").sections
    assert answers(kp, tmp_path) == wanted

    (tmp_path / "common.sup").unlink()
    query = "probe", "-x", "./work", "-D", "work j->id"
    assert "common.sup, which is missing" in kp(*query, status=1).stderr
    shell(f"gcc -g {WORK} -o a; cp a b; dwz -5 -m common.sup a b", tmp_path)
    assert "common.sup is another build" in kp(*query, status=1).stderr


PACKERS = [("gcc -O2 -gdwarf-4", "dwp"), ("gcc -O2 -gdwarf-5", "llvm-dwp"),
           ("clang -O2 -gdwarf-4", "llvm-dwp"), ("clang -O2 -gdwarf-5", "llvm-dwp")]


@pytest.mark.parametrize("cc, packer", PACKERS)
def test_package(kp, tmp_path, cc, packer):
    build(tmp_path, cc)
    wanted = answers(kp, tmp_path)
    build(tmp_path, f"{cc} -gsplit-dwarf")
    assert answers(kp, tmp_path) == wanted
    shell(f"{packer} work.dwo other.dwo -o work.dwp; rm *.dwo", tmp_path)
    assert answers(kp, tmp_path) == wanted
    shell("objcopy --only-keep-debug work work.debug; strip work", tmp_path)
    assert answers(kp, tmp_path) == wanted


def test_package_that_does_not_fit(kp, tmp_path):
    query = "probe", "-x", "./work", "-D", "sum o->late"
    build(tmp_path, "gcc -O1 -g -gsplit-dwarf -Dlate=early")
    shell("llvm-dwp *.dwo -o work.dwp", tmp_path)
    build(tmp_path, "gcc -O2 -g -gsplit-dwarf")
    assert "late=+40(" in kp(*query).stdout
    shutil.rmtree(kp.home / ".debug")
    shell("llvm-dwp *.dwo -o sound; rm *.dwo", tmp_path)
    assert "work.dwp lacks it" in kp(*query, status=1).stderr

    chance = random.Random(1)
    for _ in range(30):
        elf = Elf(tmp_path / "sound")
        elf.patch(".debug_cu_index", chance.randrange(elf.sections[".debug_cu_index"].size),
                  bytes([chance.choice([0, 1, 255])]))
        elf.save(tmp_path / "work.dwp")
        shutil.rmtree(kp.home / ".debug", ignore_errors=True)
        assert kp(*query, status=None).status in (0, 1)


def test_kcfi_preambles_are_no_functions(kp, tmp_path):
    def function(name, binding):
        return f"""{binding} {name}
            .type __cfi_{name}, @function
            __cfi_{name}: .fill 11, 1, 0x90; mov $0x12345678, %eax
            .size __cfi_{name}, 16
            .type {name}, @function
            {name}: .fill 15, 1, 0x90; ret
            .size {name}, 16
            """

    (tmp_path / "a.s").write_text(function("first", ".globl") + function("twice", ".local"))
    (tmp_path / "b.s").write_text(function("twice", ".local").replace("__cfi_twice", ".Lnone")
                                  + function("last", ".globl")
                                  + ".type __cfi_slowpath, @function\n__cfi_slowpath: ret\n"
                                  + '.section .modinfo,"a"\n.asciz "vermagic=6.12.1 SMP"\n')
    shell("gcc -r -nostdlib a.s b.s -o a.ko; gcc -shared -nostdlib a.s b.s -o a.so", tmp_path)
    assert set(kp("probe", "-x", "./a.so", "-F", "*").lines) == {
        "first", "twice", "last", "__cfi_slowpath"}
    assert [probe.offset for probe in definitions(kp("probe", "-x", "./a.so", "-D", "*first"))
            ] == symbol_offsets(tmp_path / "a.so", "first")
    first = dict(symbols(tmp_path / "a.ko"))["first"]
    assert [probe.place for probe in definitions(kp("probe", "-m", "./a.ko", "-D", "twice"))] == [
        f"a:first+{address - first}" for name, address in symbols(tmp_path / "a.ko")
        if name == "twice"]


KERNEL = """struct unused { char c; short s; };
    struct inode { long mode; long number; };
    struct file { int flags; char pad[%d]; struct inode *inode; };
    long work(struct unused *u, struct file *f) { return f->inode->number + u->s; }"""
MODULE = """
    struct own { long count; struct file *files[2]; };
    long handle(struct own *own, long n) { return own->count + n; }
    long after(void) { return 0; }
    __attribute__((section(".modinfo"))) const char magic[] = "vermagic=6.12.1 SMP";"""
INT, POINTER, ARRAY, STRUCT, FUNCTION, PROTOTYPE = 1, 2, 3, 4, 12, 13


def btf(records, strings, earlier=0):
    """A record is (name, kind, count, words...); any text in it becomes the offset of a string."""
    def word(value):
        nonlocal strings
        if isinstance(value, int):
            return value
        strings += value.encode() + b"\0"
        return earlier + len(strings) - len(value) - 1

    types = b"".join(struct.pack("<I", word(value)) for name, kind, count, *rest in records
                     for value in (name, kind << 24 | count, *rest))
    header = struct.pack("<HBBIIIII", 0xeb9f, 1, 0, 24, 0, len(types), len(types), len(strings))
    return header + types + strings, len(strings)


def test_module_whose_btf_continues_an_outline(kp, tmp_path):
    outline, size = btf([("long int", INT, 0, 8, 1 << 24 | 64), ("file", STRUCT, 0, 32)], b"\0")
    own, _ = btf([(0, POINTER, 0, 2), (0, ARRAY, 0, 0, 3, 1, 2),
                  ("own", STRUCT, 2, 24, "count", 1, 0, "files", 4, 64), (0, POINTER, 0, 5),
                  (0, PROTOTYPE, 2, 1, "own", 6, "n", 1), ("handle", FUNCTION, 0, 7)], b"", size)
    for name, data in {"outline": outline, "own": own, "k.c": (KERNEL % 20).encode(),
                       "other.c": (KERNEL % 28).encode(),
                       "m.c": ((KERNEL % 20).rpartition("\n")[0] + MODULE).encode()}.items():
        (tmp_path / name).write_bytes(data)
    shell("""for k in k other; do
            gcc -O2 -gbtf -nostdlib -no-pie -Wl,-e,work,--build-id=none $k.c -o $k
        done
        mkdir whole; gcc -O2 -g -c m.c -o whole/m.ko
        objcopy -g --add-section .BTF=own --add-section .BTF.base=outline whole/m.ko m.ko""",
          tmp_path)
    query = "-D", "handle own->files[1]->inode->number own->files[0]->flags own->count n"
    wanted = kp("probe", "-m", "./whole/m.ko", *query).stdout
    assert "number=+8(+24(+16(%di))):s64" in wanted
    assert kp("probe", "-k", "./k", "-m", "./m.ko", *query).stdout == wanted
    assert not kp("probe", "-k", "./other", "-m", "./m.ko", *query, status=1).stdout

    chance = random.Random(1)
    for _ in range(40):
        elf, section = Elf(tmp_path / "m.ko"), chance.choice([".BTF", ".BTF.base"])
        elf.patch(section, chance.randrange(24, elf.sections[section].size),
                  bytes([chance.choice([0, 255, chance.randrange(20)])]))
        damaged = elf.save(tmp_path / "damaged.ko")
        assert kp("probe", "-k", "./k", "-m", damaged, *query, status=None).status in (0, 1)


def test_the_advice_for_pythons_markers_can_be_followed(kp):
    entry = "%python:function__entry"
    advised = re.search(r"event of (\S+) is on", kp("probe", "-x", PYTHON, "-D", entry).stderr)[1]
    both = kp("probe", "-x", PYTHON, "-D", f"{entry} name=arg2:string", "-D", advised)
    notes = re.findall(r"Name: (\w+)\n +Location: (\w+)", run("readelf", "-n", PYTHON).stdout)
    assert {(probe.event, int(re.search(r":(0x\w+)", probe.place)[1], 16))
            for probe in definitions(both)} == {
        (name, file_offset(PYTHON, int(address, 16))) for name, address in notes
        if name in ("function__entry", "line")}
