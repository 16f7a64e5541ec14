"""Where kp predicts from the files that a kprobe is refused, against what the kernel does."""
import random
from collections import Counter, defaultdict

from harness import BUILD
from harness.probes import symbols
from harness.process import run

DUMP = BUILD / "tests/drivers/elf-dump"
RARE = ["do_int3", "exc_page_fault", "entry_SYSCALL_64", "notify_die", "start_kernel",
        "__pfx_vfs_read", "ring_buffer_write", "schedule", "perf_event_overflow", "x86_pmu_enable"]


def sample_sites(path, rng, functions, each):
    """Up to `each` entries and `each` other instructions for every verdict."""
    counts = Counter(name for name, _ in symbols(path))
    names = sorted(name for name, count in counts.items() if count == 1)
    chosen = rng.sample(names, min(functions, len(names))) + RARE
    verdicts = defaultdict(list)
    for line in run(DUMP, "refusals", path, *chosen, timeout=900).lines:
        name, offset, address, verdict = line.split()
        if verdict != "module-end":  # Trying that one crashes the kernel.
            verdicts[verdict, offset == "0"].append((name, offset, int(address, 16), verdict))
    return [site for sites in verdicts.values()
            for site in rng.sample(sites, min(each, len(sites)))]


def disagreements(guest, places):
    """Each of `places` is tried in an event of its own; those that stay were accepted."""
    (guest.dir / "lines").write_text(
        "".join(f"p:try/e{number} {place}\n" for number, (place, _) in enumerate(places)))
    accepted = guest.run("""
        while read -r line; do echo "$line" >>$T/kprobe_events || :; done <lines 2>/dev/null
        cat $T/kprobe_events""", timeout=1800).stdout
    return [(place, why) for number, (place, why) in enumerate(places)
            if (f"p:try/e{number} " in accepted) != (why[-1] == "allowed")]


def test_kernel(guest, kernel, sweep):
    sites = sample_sites(kernel.vmlinux, random.Random(1), *((20000, 300) if sweep else (600, 6)))
    assert {verdict for *_, verdict in sites} >= {
        "allowed", "blacklist", "noinstr", "entry-text", "notrace", "init-text", "jump-label",
        "static-call", "bug-site"}
    text = 0xffffffff81000000
    # At boot, an AMD processor gets a vmmcall in its place, which the kernel does probe.
    sites = [site for site in sites if site[-1] != "instruction" or "vmcall" not in run(
        "objdump", "-d", f"--start-address={site[2]}", f"--stop-address={site[2] + 3}",
        kernel.vmlinux).stdout]
    assert not disagreements(guest, [(f"_text+{site[2] - text}", site) for site in sites])


def test_module(guest, kernel, sweep):
    module = kernel.debug_module("overlay")
    sites = sample_sites(module, random.Random(1), *((2000, 200) if sweep else (200, 6)))
    kept = {line.split()[2] for line in guest.run(r"grep -F '[overlay]' /proc/kallsyms").lines}
    places = [(f"overlay:{site[0]}+{site[1]}", site) for site in sites if site[0] in kept]
    assert {site[-1] for _, site in places} >= {"allowed", "bug-site"}
    assert not disagreements(guest, places)
