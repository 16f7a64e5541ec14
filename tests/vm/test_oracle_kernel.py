"""Every kernel function resolves as the ABI says, and the kernel takes what kp prints."""
import random

import pytest

from harness.probes import symbols
from oracle.acceptance import Sample, choose_points
from oracle.btf import Prototypes
from oracle.libdw import Walk
from oracle.whole_kernel import survey


@pytest.mark.parametrize("module", [None, "btrfs", "xfs", "kvm"],
                         ids=lambda name: name or "vmlinux")
def test_functions_with_params(warm_kp, compile, kernel, module, sweep):
    path = kernel.debug_module(module) if module else kernel.vmlinux
    defined = symbols(path)
    weights = {name: 1 for name, _ in defined if not name.startswith("__pfx_")}
    if sweep:
        weights |= {name: len(sites) for name, sites in Walk(compile).functions(path).items()}
    else:
        weights = dict.fromkeys(random.Random(1).sample(sorted(weights), 300), 1)
    tally = survey(warm_kp, ("-m" if module else "-k", path), weights, defined,
                   Prototypes(kernel.vmlinux, module and path))
    tally.show(f"Functions of {path.name}, Linux {kernel.series}")
    tally.require_none("fault")
    assert tally["entries: as the ABI"] > 100


def test_kernel_accepts_definitions(guest, compile, sweep):
    modules = ["btrfs", "xfs", "kvm"] if sweep else ["xfs"]
    if sweep:
        guest.reboot()
    walk, sample = Walk(compile), Sample(guest)
    sample.add(None, choose_points(guest.kernel.vmlinux, walk, *((2000, 5) if sweep else (80, 99)),
                                   sample.chooser))
    for module in modules:
        sample.add(module, choose_points(guest.kernel.debug_module(module), walk,
                                         *((350, 1) if sweep else (30, 10)), sample.chooser))
    tally = sample.judge(modules)
    if sweep:
        guest.stop()  # Quicker than removing thousands of probes.
    tally.show(f"Definitions fed to Linux {guest.kernel.series}")
    assert tally.total("sample") >= (2500 if sweep else 100)
    for kind in "line of a module", "init text of", "inlined of", "duplicate name of":
        assert tally.total(f"sample: {kind}") > 0, kind
    bad = tally.total("bad") + tally["unresolved"]
    assert bad <= tally.total("sample") * 0.005, tally.explain("bad") + tally.explain("unresolved")
