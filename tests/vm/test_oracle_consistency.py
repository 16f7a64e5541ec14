"""On kernels, kp can probe whatever it lists, and its index agrees with libdw."""
import pytest

from oracle.consistency import Listings, check_index
from oracle.libdw import Walk


@pytest.mark.parametrize("module", [None, "xfs"], ids=lambda name: name or "vmlinux")
def test_listings(warm_kp, kernel, module, sweep):
    target = ("-m", kernel.debug_module(module)) if module else ("-k", kernel.vmlinux)
    listings = Listings(warm_kp, *target, source=kernel.source)
    tally = listings.check(None, 200, 200) if sweep else listings.check(200, 10, 10)
    tally.show(f"Listings of {module or 'vmlinux'}, Linux {kernel.series}")
    tally.require_none("fault")
    assert tally["-L line: can be probed"] > 20


def test_index(warm_kp, compile, kernel, sweep):
    tally = check_index(warm_kp, "-k", kernel.vmlinux, Walk(compile), None if sweep else 300)
    tally.show(f"The index of vmlinux, Linux {kernel.series}")
    tally.require_none("fault")
    assert tally["found: inlined"] > 100
