"""kp probe -m, before and after the module is loaded."""
import re

import pytest

from harness.probes import (definitions, installed, line_of, numbered_lines, symbols, trace,
                            variables)
from harness.process import run

INIT_PROBE = "extent_state_init_cachep:5 extent_state_cache"


@pytest.mark.fresh_boot
def test_init_function_then_loaded_module(guest):
    kernel = guest.kernel
    paths = [f"/{path.relative_to(kernel.root)}"
             for path in (kernel.module("btrfs"), kernel.debug_module("btrfs"))]
    printed = guest.run("; ".join(f"kp probe -m {module} -D '{INIT_PROBE}'"
                                  for module in ["btrfs", "btrfs.ko", *paths])).lines
    assert len(printed) == 4 and len(set(printed)) == 1

    source = kernel.source / "fs/btrfs/extent-io-tree.c"
    line = line_of(source, "__init extent_state_init_cachep(") + 5
    listing = "kp probe -m btrfs -L extent_state_init_cachep"
    assert numbered_lines(guest.run(listing))[5] == source.read_text().split("\n")[line - 1]

    guest.run(f"kp probe -m btrfs.ko '{INIT_PROBE}'")
    [hit] = trace(guest, "modprobe btrfs")
    assert hit.values["extent_state_cache"] >> 48 == 0xffff

    # The kernel itself looks the variable up for the first probe.
    guest.run("""echo 'p:check/cache do_sys_openat2 cache=@extent_state_cache' >>$T/kprobe_events
        kp probe -m btrfs 'btrfs_control_open file->f_inode->i_rdev cache=extent_state_cache'""")
    hits = {each.event: each.values for each in trace(guest, ": </dev/btrfs-control")}
    assert hits["btrfs_control_open"]["i_rdev"] == 10 << 20 | 234
    assert hits["btrfs_control_open"]["cache"] == hits["cache"]["cache"]
    assert hits["cache"]["cache"] == hit.values["extent_state_cache"]

    assert re.search(r"\(on extent_state_init_cachep.* in btrfs with extent_state_cache\)",
                     guest.run("kp probe -l").stdout)
    before = len(installed(guest))
    guest.run("kp probe -m btrfs -D 'alloc_extent_state mask' >>$T/kprobe_events")
    assert list(installed(guest)[before].arguments) == ["mask"]
    late = guest.run("kp probe -m btrfs late=extent_state_init_cachep", status=1)
    assert re.search(r"freed|unload|before", late.stderr)
    assert "None of these lines" in guest.run(listing).stderr


@pytest.mark.parametrize("tool, suffix", [
    ("cat", ""), ("xz -0", ".xz"), ("gzip -1", ".gz"), ("zstd -1", ".zst")])
def test_stripped_module_in_any_compression(warm_kp, kernel, tmp_path, tool, suffix):
    run("sh", "-ec", f'xz -dcf "$0" | {tool} >btrfs.ko{suffix}', kernel.module("btrfs"),
        cwd=tmp_path)
    expected = warm_kp("probe", "-m", kernel.debug_module("btrfs"), "-D", INIT_PROBE)
    [probe] = definitions(expected)
    assert probe.place.startswith("btrfs:extent_state_init_cachep+")
    assert warm_kp("probe", "--symfs", kernel.root, "-m", f"btrfs.ko{suffix}", "-D",
                   INIT_PROBE).lines == expected.lines


def test_unknown_module(guest):
    assert "btrfz" in guest.run("kp probe -m btrfz -D init_module", status=1).stderr


def test_listings_of_a_module(warm_kp, kernel):
    target = "probe", "-m", kernel.debug_module("btrfs")
    assert warm_kp(*target, "-F", "btrfs_sync_f*").lines == sorted(
        name for name, _ in symbols(target[2]) if re.fullmatch(r"btrfs_sync_f\w*", name))
    assert {"file", "start", "end", "datasync"} <= {
        name for _, name in variables(warm_kp(*target, "-V", "btrfs_sync_file"))}


def test_module_is_named_as_the_kernel_names_it(guest):
    """The file is dm-mod.ko, and the kernel says dm_mod."""
    printed = guest.run("kp probe -m dm-mod -D dm_create; kp probe -m dm_mod -D dm_create")
    assert [each.place for each in definitions(printed)] == ["dm_mod:dm_create+0"] * 2
