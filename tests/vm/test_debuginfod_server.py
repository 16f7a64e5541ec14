"""Debian's debuginfod. It listens on every address, so it runs in the guest, which has only one."""
import shutil

import pytest

from harness import FIXTURES
from harness.cache import build_id
from harness.probes import definitions, numbered_lines
from harness.process import run

REQUEST = "sell item->count price"
SERVED = "DEBUGINFOD_URLS=http://127.0.0.1:8002 no_proxy=127.0.0.1"


@pytest.mark.series("6.12")
def test_debug_info_and_source_are_fetched(guest, kp, compile, tmp_path):
    served = tmp_path / "served"
    served.mkdir()
    shutil.copy(FIXTURES / "cache_marked.c", served / "app.c")
    run("gcc", "-O2", "-g", "app.c", "-o", "app", cwd=served)
    run("strip", served / "app", "-o", tmp_path / "app")
    expected = definitions(kp("probe", "-x", served / "app", "-D", REQUEST))[0].arguments
    guest.run(f"""debuginfod -d :memory: -F $PWD/served &>server.log &
        export {SERVED} DEBUGINFOD_CACHE_PATH=/run/waiting
        until debuginfod-find source {build_id(served / "app")} $PWD/served/app.c; do
            rm -rf /run/waiting; sleep 0.2
        done""")

    guest.run(f"kp probe -x ./app -D '{REQUEST}'", status=1)
    [fetched] = definitions(guest.run(f"{SERVED} kp probe -x ./app -D '{REQUEST}'"))
    assert fetched.arguments == expected
    listing = guest.run(
        f"{SERVED} unshare -m sh -c 'mount -t tmpfs tmpfs served; kp probe -x ./app -L sell'")
    local = kp("probe", "-x", served / "app", "-L", "sell")
    assert numbered_lines(listing) == numbered_lines(local)
    kept = guest.run(f"{SERVED} kp buildid-cache -a ./app; kp probe -x ./app -D '{REQUEST}'")
    assert definitions(kept)[0].arguments == expected

    unknown = compile("cache_marked.c", "-O1")
    refused = guest.run(f"{SERVED} kp probe -x {unknown} -D '{REQUEST}'", status=1)
    assert "debuginfod: no server has it" in refused.stderr
