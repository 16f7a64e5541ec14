"""examples/demo, with and without the privilege for live probes."""
import re

from harness import ROOT

DEMO = f"'{ROOT}/examples/demo'"


def test_live(guest):
    output = guest.run(DEMO).stdout
    printed = re.findall(r"^order (\d): (\d+) cents$", output, re.M)
    assert len(printed) == 3 and re.findall(r"id=(\d) name=.* total=(\d+)", output) == printed
    assert guest.run("cat $T/dynamic_events").stdout == ""


def test_unprivileged(guest):
    output = guest.run(f"HOME=/nonexistent setpriv --reuid 65534 {DEMO}").stdout
    assert "p:probe_shop/order_total_L6 " in output and "sudo build/kp trace" in output
