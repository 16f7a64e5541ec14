"""Independent views of build IDs and of the build-id cache."""
import os
import re

import pytest

from .process import run

perf_needs_tracefs = pytest.mark.skipif(os.geteuid() != 0, reason="perf needs root for this")


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path, status=None).stdout)[1]


def perf(home, *args, **options):
    """Debian's perf. As root it would mount tracefs, so it gets a mount namespace of its own."""
    __tracebackhide__ = True
    apart = ["unshare", "-m"] if os.geteuid() == 0 else []
    return run(*apart, "perf", *args, env={"HOME": home}, **options)
