"""On programs, kp can probe whatever it lists, and its index agrees with libdw."""
import pytest

from oracle.consistency import Listings, check_index
from oracle.libdw import Walk


@pytest.mark.parametrize("source, cc, flags", [
    ("codecs.c", "gcc", "-O2 -gdwarf-5 -lm"),
    ("ledger.cc", "clang++", "-O2 -gdwarf-4 -std=c++17"),
    ("routes.rs", "/usr/bin/rustc", "-g -Copt-level=0"),
], ids=["C", "C++", "Rust"])
def test_listings(kp, compile, source, cc, flags, sweep):
    listings = Listings(kp, "-x", compile(source, flags, cc=cc))
    tally = listings.check(None, *((100, 400) if sweep else (8, 20)),
                           having_source="routes::" if source == "routes.rs" else "")
    tally.show(f"Listings of {source}")
    tally.require_none("fault")
    assert tally["-L line: can be probed"] > 20


def test_index(kp, compile, sweep):
    program = compile("codecs.c", "-O2 -gdwarf-5 -lm", cc="gcc")
    tally = check_index(kp, "-x", program, Walk(compile))
    tally.show("The index of codecs.c")
    tally.require_none("fault")
    assert tally["found: inlined"] > 100
