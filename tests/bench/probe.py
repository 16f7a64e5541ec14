"""kp probe, offline: on Debian's 6.12 kernel, on libc, and on C++ programs of two sizes."""
import random
import statistics
import string
import struct
import time
from collections import Counter

from harness.kernel import Kernel
from harness.probes import symbols
from harness.process import run

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"


def vmlinux_queries(kernel):
    """Name, arguments, and text that both tools must print."""
    source = (kernel.source / "fs/read_write.c").read_text().splitlines()
    start = next(n for n, text in enumerate(source, 1) if text.startswith("ssize_t vfs_read("))
    line = source.index("\tret = rw_verify_area(READ, file, pos, count);", start) + 1
    return [
        ("function with $params", ["-D", "do_sys_openat2 $params"], " filename="),
        ("member chain", ["-D", "vfs_read file->f_inode->i_sb->s_dev"], " s_dev="),
        ("func:line", ["-D", f"vfs_read:{line - start} count"], " count="),
        ("file:line", ["-D", f"fs/read_write.c:{line} count"], " count="),
        ("inline function", ["-D", "file_start_write"], "p:probe/file_start_write "),
        ("-L", ["-s", kernel.source, "-L", "icmp_rcv"], "int icmp_rcv("),
        ("-V --externs", ["-V", "schedule", "--externs"], "jiffies"),
        ("a miss", ["-D", "no_such_function_here"], None),
    ]


def compare_queries(bench, **options):
    """Returns the vmlinux rows and the module's row."""
    kernel = Kernel("6.12")
    target = ["probe", "-k", kernel.vmlinux]
    # perf takes an inlined copy that other paths run through too. kp has to be told to.
    rows = [bench.compare(name, [*target, *arguments],
                          [*target, *["--shared"] * (name == "inline function"), *arguments],
                          expect=expect, fails=not expect, **options)
            for name, arguments, expect in vmlinux_queries(kernel)]
    module = ["probe", "-m", kernel.debug_module("btrfs"), "-D", "btrfs_sync_file $params"]
    return rows, bench.compare("btrfs.ko", module, expect=" datasync=", **options)


def mean_speedup(rows):
    return statistics.geometric_mean(row.speedup for row in rows)


def bench_warm(bench):
    bench.heading("kp probe on Linux 6.12, index present")
    vmlinux, module = compare_queries(bench)
    rows = [*vmlinux, module]
    bench.at_least("geometric mean", mean_speedup(rows), 300)
    bench.at_least("slowest vmlinux query", min(row.speedup for row in vmlinux), 150)
    bench.at_most("most memory", max(row.kp.memory for row in rows), 48, " MB")


def bench_cold(bench):
    bench.heading("kp probe on Linux 6.12, empty cache")
    vmlinux, module = compare_queries(bench, before=bench.empty_cache)
    rows = [*vmlinux, module]
    bench.at_least("geometric mean", mean_speedup(rows), 7)
    bench.at_most("most memory beside perf's",
                  max(row.kp.memory / row.perf.memory for row in rows), 1)


def bench_casts(bench):
    """The third type is in no header of the function's own source file."""
    bench.heading("Queries with and without a cast on Linux 6.12, index present")
    target = ["probe", "-k", Kernel("6.12").vmlinux, "-D"]
    plain, *casts = (
        bench.alone(name, [*target, f"tcp_sendmsg value={value}"], expect=" value=")
        for name, value in (("no cast", "sk->sk_err"),
                            ("a type of its file", "((struct tcp_sock *)sk)->snd_cwnd"),
                            ("a type of another", "((struct unix_sock *)sk)->peer")))
    bench.at_most("the slower cast beside none", max(row.wall for row in casts) / plain.wall, 1.1)


def ftrace_sites(vmlinux, start, stop):
    """The addresses in the kernel's table of them."""
    dump = run("objdump", "-s", f"--start-address={start}", f"--stop-address={stop}", vmlinux)
    table = b"".join(bytes.fromhex(line[18:53]) for line in dump.lines if line.startswith(" ffff"))
    return {site for site, in struct.iter_unpack("<Q", table)}


def traceable_functions(kernel):
    """Exported functions that begin with an ftrace site, perhaps behind an endbr64."""
    defined = symbols(kernel.vmlinux, string.ascii_letters)
    counts = Counter(name for name, _ in defined)
    address = dict(defined)
    sites = ftrace_sites(kernel.vmlinux, address["__start_mcount_loc"],
                         address["__stop_mcount_loc"])
    areas = "bio_ blk_ d_ dev_ generic_ inet ip_ ip6_ net nf_ seq_ sk simple_ sock_ tcp_ udp_ vfs_"
    return sorted(name for name, start in symbols(kernel.vmlinux, "T")
                  if counts[name] == 1 and f"__ksymtab_{name}" in counts
                  and name.startswith(tuple(areas.split())) and {start, start + 4} & sites)


def described(vmlinux, names):
    """Leaves out those without debug info: gcc writes none for a copy of another function."""
    types = run("gdb", "-batch", *(f"-ex=whatis {name}" for name in names), vmlinux, timeout=600)
    return [name for name, text in zip(names, types.lines, strict=True)
            if "no debug info" not in text]


def bench_many(bench):
    kernel = Kernel("6.12")
    names = random.Random(1).sample(described(kernel.vmlinux, traceable_functions(kernel)), 1000)
    target = ["probe", "-k", kernel.vmlinux, "-D"]
    bench.heading("1,000 definitions by kp, one by perf")
    for name, arguments in ("functions", ""), ("with $params", " $params"):
        (bench.folder / "list").write_text("".join(f"{each}{arguments}\n" for each in names))
        row = bench.compare(name, [*target, names[-1] + arguments],
                            [*target, "@list", "--shared"],
                            expect=f"p:probe/{names[-1]} ")
        if not arguments:
            bench.at_most("kp's time beside perf's", 1 / row.speedup, 1)


def bench_libc(bench):
    bench.heading("kp probe on libc with its compressed debug file, index present")
    row = bench.compare("__libc_malloc bytes", ["probe", "-x", LIBC, "-D", "__libc_malloc bytes"],
                        expect=" bytes=")
    bench.at_least("speed", row.speedup, 10)


def bench_all(bench):
    bench.heading("Every function of Linux 6.12, index present")
    target = ["probe", "-k", Kernel("6.12").vmlinux]
    listed = bench.compare("-F '*'", [*target, "-F", "*"], expect="vfs_read").kp
    refused = bench.alone("refusing -D '*'", [*target, "-D", "*"], fails=True, expect="limit")
    bench.at_most("-F", listed.wall, 0.2, " s")
    bench.at_most("the refusal", refused.wall, 0.5, " s")


def bench_nameless(bench):
    bench.heading("A C++ program without a build ID")
    query = ["probe", "-x", link_program(bench, 200, "none"), "-D", "unit0007::count_words limit"]
    time.sleep(0.1)  # kp keeps no index of a file that has only just changed.
    first = bench.alone("empty cache", query, expect=" limit=", before=bench.empty_cache)
    later = bench.alone("index present", query, expect=" limit=")
    bench.at_most("a later query beside the first", later.wall / first.wall, 0.1)


def bench_symbols(bench):
    """As many mangled names, and as long, as the Rust compiler's library has."""
    bench.heading("A library of 160,000 C++ symbols, without debug info")
    names = (f"_ZN96{'scope_' * 16}9name{n % 1000:05}9part{n // 1000:05}Ev" for n in range(160000))
    (bench.folder / "many.s").write_text("".join(
        f".type {name},@function\n{name}: push %rbx; pop %rbx; ret\n.size {name},3\n"
        for name in names))
    run("gcc", "-shared", "-nostdlib", "-Wl,--build-id", "many.s", "-o", "many.so",
        cwd=bench.folder)
    query = ["probe", "-x", "./many.so", "-D", "name00007::part00005"]
    bench.alone("empty cache", query, expect="part00005", before=bench.empty_cache)
    later = bench.alone("symbols kept", query, expect="part00005")
    bench.at_most("a later query", later.wall * 1000, 20, " ms")


def link_program(bench, units, build_id="sha1"):
    """Copies of one object file, each with its namespace renamed in place: no compiler's wait."""
    unit = bench.compile("bench_unit.cc", "-O2 -g -fPIC -c").read_bytes()
    objects = [bench.folder / f"{number}.o" for number in range(units)]
    for number, path in enumerate(objects):
        path.write_bytes(unit.replace(b"unitNNNN", b"unit%04d" % number))
    program = bench.folder / f"program-{units}"
    run("g++", "-shared", f"-Wl,--build-id={build_id}", "-o", program, *objects, timeout=600)
    return program


def bench_growth(bench):
    bench.heading("Indexing a C++ program, and one ten times as large")
    costs = []
    for units in 60, 600:
        program = link_program(bench, units)
        costs.append(bench.alone(
            f"{units} units, {program.stat().st_size >> 20} MB",
            ["probe", "-x", program, "-D", "unit0007::count_words limit"], expect=" limit=",
            before=bench.empty_cache))
    small, large = costs
    # Linear, with room for the logarithm of a sort.
    bench.at_most("time", large.wall / small.wall, 12)
    bench.at_most("memory", large.memory / small.memory, 12)
