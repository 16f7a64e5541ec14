"""The values that probes record in each kind of program, against those in its source."""
import re
import shutil

import pytest

from harness.probes import definitions, installed, line_of, symbol_offsets, trace
from harness.process import run
from harness.programs import (BUILDS, LIBC, add_lines, build_go, build_rust, build_work,
                              values_by_event)

pytestmark = pytest.mark.aslr

WORK = "programs/work.c"


def define(kp, program, *requests):
    return kp("probe", "-x", program, "-D", "-", input="\n".join(requests))


def test_every_build(guest, kp, compile, tmp_path):
    programs = {build: build_work(compile, build, tmp_path) for build in BUILDS}
    arguments = "j->id name=j->name:string tries limit done calls"
    add_lines(guest, *(define(kp, program, f"{build}=work {arguments}")
                       for build, program in programs.items()))
    expected = {"id": 31, "name": "build", "tries": 4, "limit": 77, "done": -5, "calls": 9}
    assert values_by_event(guest, " && ".join(map(str, programs.values()))) == {
        build: [expected] for build in BUILDS}


def test_shared_library(guest, kp, compile):
    library = compile(WORK, "-O2 -g -shared -fPIC -Dmain=run", name="libwork.so")
    (guest.dir / "host.c").write_text("int run(void); int main(void) { return run(); }")
    program = compile(guest.dir / "host.c", f"-O2 {library}")
    add_lines(guest, define(kp, library, "work j->id tries done calls"))
    assert values_by_event(guest, program) == {
        "work": [{"id": 31, "tries": 4, "done": -5, "calls": 9}]}


def test_a_library_variable_that_the_program_has_copied(guest, kp, compile):
    library = compile("programs/exported.c", "-O2 -g -shared -fPIC", name="libexported.so")
    program = compile("programs/exported.c", f"-O2 -g -DPROGRAM {library}")
    assert "R_X86_64_COPY" in run("readelf", "-rW", program).stdout
    add_lines(guest, define(kp, library, "report level optind"))
    assert values_by_event(guest, program) == {"report": [{"level": 42, "optind": 5}]}


def test_32_bit_programs(guest, kp, compile):
    builds = {"O0": "-O0", "O2": "-O2", "fixed": "-O2 -no-pie -fno-pie"}
    programs = {name: compile(WORK, f"{flags} -g -m32") for name, flags in builds.items()}
    add_lines(guest, *(define(kp, program, f"{name}=work tries limit done",
                              f"{name}=work%return r=$retval")
                       for name, program in programs.items()))
    found = values_by_event(guest, " && ".join(map(str, programs.values())))
    for name in builds:
        assert found[name] == [{"tries": 4, "limit": 77, "done": -5}]
        assert found[name + "__return"] == [{"r": 35}]


def test_libc_aliases_and_ifuncs(guest, warm_kp, compile):
    program = compile("programs/libc_calls.c", "-O0 -g -fno-builtin")
    add_lines(guest, define(warm_kp, LIBC, "malloc bytes", "fopen name=filename:string", "strlen"))
    hits = [hit for hit in trace(guest, program) if hit.command == program.name]
    assert {"bytes": 12345} in [hit.values for hit in hits]
    assert {"name": "/no/such/file"} in [hit.values for hit in hits]
    assert 1000 <= sum(hit.event == "strlen" for hit in hits) < 1100


def test_structs_in_registers(guest, kp, compile):
    program = compile("programs/val.c")
    add_lines(guest, define(kp, program, "take s.off s.len p.x p.y", "scale n"))
    assert values_by_event(guest, program) == {
        "take": [{"off": 100, "len": 200, "x": 3, "y": 4}], "scale": [{"n": 6}]}


def test_cxx(guest, kp, compile):
    programs = {"gcc": compile("programs/shop.cc"), "O0": compile("programs/shop.cc", "-O0 -g"),
                "clang": compile("programs/shop.cc", "-O1 -g -fstandalone-debug", cc="clang++")}
    add_lines(guest, *(define(
        kp, program, f"{name}_all=add", f"{name}_cart=shop::Cart::add",
        f"{name}_one=shop::Cart::add(int) n this->id o=shop::opened m=shop::Cart::made",
        f"{name}_reference=shop::checkout c.total", f"{name}_long=twice<long> value",
        f"{name}_string=label text=text:string")
        for name, program in programs.items()))
    found = values_by_event(guest, " && ".join(map(str, programs.values())))
    for name in programs:
        assert (len(found[f"{name}_all"]), len(found[f"{name}_cart"])) == (3, 2)
        assert found[f"{name}_one"] == [{"n": 5, "id": 7, "o": 3, "m": 41}]
        assert found[f"{name}_reference"] == [{"total": 70}]
        assert found[f"{name}_long"] == [{"value": -4}]
        assert found[f"{name}_string"] == [{"text": "a label too long to be stored inline"}]


def test_rust(guest, kp, compile):
    programs = {"release": build_rust(compile), "debug": build_rust(compile, "-g")}
    add_lines(guest, *(define(
        kp, program, f"{name}_add=Cart::add n self.id self.total",
        f"{name}_sum=crate::store::sum items.length items[1] size=name.length",
        f"{name}_parse=store::parse%return r=$retval") for name, program in programs.items()))
    found = values_by_event(guest, " && ".join(
        f"{program} | grep -x 'cart 7 64 34 2 true'" for program in programs.values()))
    for name in programs:
        assert found[f"{name}_add"] == [{"n": 5, "id": 7, "total": 60}]
        assert [list(hit.values()) for hit in found[f"{name}_sum"]] == [[3, 20, 4]]
        assert found[f"{name}_parse__return"] == [{"r": 2}]


def test_go(guest, kp, compile):
    programs = {"release": build_go(compile), "debug": build_go(compile, "-gcflags='-N -l'")}
    add_lines(guest, *(define(
        kp, program, f"{name}_add=main.(*Cart).Add n c.id c.total limit again=main.limit",
        f"{name}_sum=main.sum items.len second=items[1] size=name.len",
        f"{name}_deep=main.deep n", f"{name}_deep=main.deep%return r=$retval")
        for name, program in programs.items()))
    found = values_by_event(guest, " && ".join(map(str, programs.values())))
    for name in programs:
        assert found[f"{name}_add"] == [{"n": 5, "id": 7, "total": 60, "limit": 77,
                                         "again": 77}]
        assert found[f"{name}_sum"] == [{"len": 3, "second": 20, "size": 4}]
        # A function whose stack has to grow starts again, which is no second call.
        assert [hit["n"] for hit in found[f"{name}_deep"]] == list(range(20, -1, -1))
        assert [hit["r"] for hit in found[f"{name}_deep__return"]] == [
            n * (n + 1) // 2 for n in range(21)]


def test_a_return_probe_lets_an_exception_through(guest, compile):
    program = compile("programs/throw.cc")
    guest.run(f"kp probe -x {program} 'parse%return r=$retval'")
    assert values_by_event(guest, f"{program} | grep -x caught") == {"parse__return": [{"r": 1}]}


def test_trace_counts_the_calls_that_threw(guest, compile):
    program = compile("programs/throw.cc")
    result = guest.run(f"kp trace -x {program} 'parse%return $retval' -- {program}")
    assert result.stdout.count("parse%return") == 1 and "1 call is not shown" in result.stderr


@pytest.mark.parametrize("cc", ["g++", "clang++ -fstandalone-debug"])
def test_arrow_follows_smart_pointers(guest, compile, tmp_path, cc):
    (tmp_path / "a.cc").write_text("""#include <memory>
        struct Item { long pad, id; };
        struct Pool { int *pool; void operator()(Item *) {} };
        struct All {
            std::shared_ptr<Item> shared;
            std::unique_ptr<Item> plain;
            std::unique_ptr<Item, Pool> pooled;
            std::unique_ptr<Item, void (*)(Item *)> custom;
        };
        void use(All &all, std::shared_ptr<Item> &direct) {}
        int main() {
            All all{std::make_shared<Item>(Item{0, 11}), std::make_unique<Item>(Item{0, 22}),
                    {new Item{0, 33}, Pool{}}, {new Item{0, 44}, [](Item *) {}}};
            use(all, all.shared);
        }""")
    program = compile(tmp_path / "a.cc", "-O0 -g", cc=cc)
    guest.run(f"kp probe -x {program} 'use a=all.shared->id b=all.plain->id c=all.pooled->id "
              "d=all.custom->id e=direct->id'")
    assert [hit.values for hit in trace(guest, program)] == [dict(a=11, b=22, c=33, d=44, e=11)]


def test_arguments_of_a_return_probe_are_those_at_entry(guest, compile):
    program = compile("programs/ret.c")
    said = guest.run(f"kp probe -x {program} 'lookup%return key r=$retval'").stderr
    assert "kp record -e probe_ret:lookup__entry,probe_ret:lookup__return " in said
    assert [hit.values for hit in trace(guest, program)] == [
        {"key": 11}, {"r": -11}, {"key": 22}, {"r": -22}]


def test_instructions_that_take_no_uprobe(guest, kp):
    """The kernel looks at an instruction only once it is mapped and its event is enabled."""
    code = ["endbr64", "bnd jmp .+3", "vpaddd %ymm1, %ymm2, %ymm3", "mov %fs:0, %rax", "syscall",
            "lock incl (%rax)", "notrack jmp *%rax", "int3", "hlt", "mov %eax, %ss"]
    (guest.dir / "all.s").write_text("".join(
        f".globl f{i}; .type f{i}, @function; f{i}: {text}\n" for i, text in enumerate(code)))
    library = guest.dir / "all.so"
    run("gcc", "-shared", "-Wl,-z,noexecstack", guest.dir / "all.s", "-o", library)
    ours = {one.event for one in definitions(kp("probe", "-x", library, "-D", "f[0-9]"))}
    (guest.dir / "lines").write_text("".join(
        f"p:try/f{i} {library}:{symbol_offsets(library, f'f{i}')[0]:#x}\n"
        for i in range(len(code))))
    theirs = guest.run(f"""cat lines >>$T/uprobe_events; LD_PRELOAD={library} bash -c '
        for event in $T/events/try/f?; do ! echo 1 >$event/enable || basename $event; done'
        """).lines
    assert ours == set(theirs) == {"f0", "f1", "f2", "f3", "f4"}


def test_a_path_with_blanks(guest, compile):
    (guest.dir / "my tools").mkdir()
    shutil.copy(compile("programs/ret.c"), guest.dir / "my tools/the #1")
    guest.run("kp probe -x 'my tools/the #1' 'lookup key'")
    assert values_by_event(guest, "'my tools/the #1'") == {"lookup": [{"key": 11}, {"key": 22}]}
    listing = guest.run("kp probe -l").stdout
    assert "on lookup@" in listing and "my tools/the #1" in listing


def test_a_program_in_another_mount_namespace(guest, compile):
    pid = guest.run(f"""
        mkfifo /run/ready
        unshare -m sh -c 'mount -t tmpfs none /srv && cp {compile("programs/ret.c")} /srv/svc &&
                          echo $$ >/run/ready && exec sleep 1000' >/dev/null 2>&1 &
        cat /run/ready
        rm /run/ready""").stdout.strip()
    listing = guest.run(f"""
        kp probe --target-ns {pid} -x /srv/svc 'by_option=lookup key'
        kp probe -x /proc/{pid}/root/srv/svc 'by_path=lookup key'
        kp probe -l""").lines
    assert len(listing) == 2 and all("on lookup@" in line for line in listing)
    keys = [{"key": 11}, {"key": 22}]
    assert values_by_event(guest, f"nsenter -m -t {pid} /srv/svc") == {
        "by_option": keys, "by_path": keys}


def test_the_list_gives_each_probe_its_own_place_and_marks_a_replaced_file(guest, compile):
    program = compile("programs/ret.c")
    line = line_of("programs/ret.c", "return -key") - line_of("programs/ret.c", "int lookup(")
    before = guest.run(f"""
        cp {program} /run/svc
        kp probe -x /run/svc -a lookup -a lookup:{line} -x {compile("programs/shop.cc")} \\
            -a 'one=Cart::add(int)'
        kp probe -l""").stdout
    assert len(installed(guest)) == 3
    assert re.search(r"lookup +\(on lookup@\S*ret.c in /run/svc", before)
    assert re.search(rf"\(on lookup:{line}@\S*ret.c in /run/svc", before)
    assert re.search(r"one +\(on shop::Cart::add", before)
    assert "stale" not in before

    after = guest.run(f"rm /run/svc; cp {program} /run/svc; kp probe -l; rm /run/svc").lines
    assert [("stale" in line) for line in after] == [("/run/svc" in line) for line in after]
