"""kp script and kp report, on hits of a uprobe with a number and a string."""
import hashlib
import struct
import subprocess

from harness import KP
from harness.recording import CALLCHAIN, Program, Recording
from library import INSTALLED_PERF, BenchError

MILLION = 10**6
ROUND = 3000  # hits between rounds: what perf record's default buffer gives
HANDLER = """
total = 0
def probe_paths__hit(name, context, cpu, secs, nsecs, pid, comm, stack, ip, number, text):
    global total
    total += number + len(text)
def trace_end(): print(total)
"""


def write_hits(bench, name, count, stacks=False):
    """As recorded from fixtures/paths.c: every hit has another number, and takes 88 bytes."""
    program = Program(bench.compile("paths.c", "-O1 -g -fno-omit-frame-pointer"))
    made = Recording(identified=False)
    event = made.probe("probe_paths:hit", CALLCHAIN * stacks, number="s32", text="string")
    made.mmap("[kernel.kallsyms]_text", 0xffffffff81000000, 1 << 24, 0xffffffff81000000, pid=-1)
    made.start(program, pid=4242)
    start, made.records = b"".join(made.records), []
    for path in ["left", "outer"], ["right"], ["left"], ["left"]:
        made.sample(event, program["hit"], *(program[each] + 16 for each in (*path, "main")),
                    program["_start"] + 16, pid=4242, number=0x12345678, text=path[0])
    made.round()
    chunk = bytearray(b"".join(made.records[:4]) * (ROUND // 4) + made.records[4])
    places, at = [], 0
    for record in made.records[:4] * (ROUND // 4):
        places.append((at + 24, at + record.rindex(struct.pack("<i", 0x12345678))))
        at += len(record)

    with open(bench.folder / name, "wb") as file:
        first = file.write(made.head(0)[0])
        file.write(start)
        for base in range(0, count, ROUND):
            for number, (time_at, number_at) in enumerate(places, base):
                struct.pack_into("<Q", chunk, time_at, made.now + number * 1234)
                struct.pack_into("<i", chunk, number_at, number)
            left = count - base
            file.write(chunk if left >= ROUND else chunk[:places[left][0] - 24])
        before, after = made.head(file.tell() - first)
        file.write(after)
        file.seek(0)
        file.write(before)
    return name


def check_same_text(bench, arguments):
    def digest(program):
        with subprocess.Popen([program, *arguments], cwd=bench.folder, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL,
                              env={"HOME": bench.home(program)}) as child:
            return hashlib.file_digest(child.stdout, "sha256").digest()

    if digest(INSTALLED_PERF) != digest(KP):
        raise BenchError(f"perf and kp print different text for {' '.join(arguments)}")


def bench_script(bench):
    bench.heading("kp script on uprobe hits")
    small = ["script", "-i", write_hits(bench, "small", MILLION)]
    check_same_text(bench, small)
    row = bench.compare("1 million", small)
    stacks = ["script", "-i", write_hits(bench, "stacks", MILLION, stacks=True)]
    check_same_text(bench, stacks)
    bench.compare("1 million with stacks", stacks)
    (bench.folder / "h.py").write_text(HANDLER)
    check_same_text(bench, [*small, "-s", "h.py"])
    bench.compare("1 million to Python", [*small, "-s", "h.py"])
    large = bench.alone("10 million", ["script", "-i", write_hits(bench, "large", 10 * MILLION)])
    bench.at_least("speed, with the same text", row.speedup, 10)
    bench.at_most("memory", max(row.kp.memory, large.memory), 64, " MB")
    bench.at_most("time for ten times the hits", large.wall / row.kp.wall, 12)


def bench_report(bench):
    bench.heading("kp report on uprobe hits")
    for title, options, stacks in ("default order", [], False), ("by symbol", ["-ssym"], True):
        def arguments(count):
            return ["report", "--stdio", *options, "-i", write_hits(bench, "hits", count, stacks)]

        name = title + ", stacks" * stacks
        row = bench.compare(name, arguments(MILLION))
        large = bench.alone("  10 million", arguments(10 * MILLION), runs=min(bench.runs, 3))
        bench.at_least("speed", row.speedup, 10)
        bench.at_most("memory beside perf's", row.kp.memory / row.perf.memory, 0.25)
        bench.at_most("memory for ten times the hits", large.memory, 550, " MB")
        bench.at_most("time for ten times the hits", large.wall / row.kp.wall, 12)


def write_processes(bench, mappings, forks):
    """The mappings come in descending order, and each child adds one."""
    made = Recording(identified=False)
    event = made.probe("probe_paths:hit", number="s32")
    for page in range(mappings, 0, -1):
        made.mmap(f"/gone/{page % 100}", page << 16, 4096, 0)
    for pid in range(100, 100 + forks):
        made.fork(10, pid)
        made.mmap("/gone/own", 1 << 40, 4096, 0, pid)
        if pid % ROUND == 0:
            made.round()
    made.sample(event, 7 << 16, number=1)
    made.save(bench.folder)


def bench_processes(bench):
    """perf would take minutes and gigabytes over the last row."""
    bench.heading("kp report on many mappings and processes, beside the installed perf")
    report = ["report", "--stdio", "-s", "dso"]
    rows = []
    for name, mappings, forks in ("200,000 mappings", 200000, 0), ("20,000 forks", 200, 20000):
        write_processes(bench, mappings, forks)
        costs = bench.alternate([[INSTALLED_PERF, *report], [KP, *report]], expect="100.00%")
        rows.append(bench.row(name, *costs))
    write_processes(bench, 200, 200000)
    bench.alone("200,000 forks", report, expect="100.00%")
    bench.at_least("speed on the mappings", rows[0].speedup, 1)
    bench.at_most("memory on the forks beside perf's", rows[1].kp.memory / rows[1].perf.memory, 1)
