"""kp trace, stat and record with --import, where there is no debug info."""
import json
import shutil

import pytest

from harness import FIXTURES
from harness.bpf import counts, documents
from harness.cache import build_id
from harness.process import run

BARE = """
    bare() {
        HOME=$(mktemp -d) unshare -m sh -ec 'mount -t tmpfs tmpfs /usr/lib/debug; "$@"' sh "$@"
    }
    """
REQUESTS = [{"id": 1, "state": 1, "sizes": [7, -8, 9], "name": "first"},
            {"id": 2, "state": 2, "sizes": [4, 5, 6], "name": "second"}]
EBADF = 9


@pytest.fixture
def there(bpf):
    return lambda script, **options: bpf(BARE + script, **options)


@pytest.fixture
def exported(kp, compile, tmp_path):
    """app.kp, for a program that is now only ./deployed, stripped."""
    app = shutil.copy(compile("exported.c", "-O2 -g", name="app"), tmp_path)
    kp("probe", "--export", "app.kp", "-x", app, "-a", "handle *req buf[:len]:string served",
       "-a", "late=handle:4 errno len", "-a", "handle%return req->state")
    run("strip", app, "-o", tmp_path / "deployed")
    (tmp_path / "app").unlink()


def fields(hits, event):
    return [hit["fields"] for hit in hits if hit["event"] == event]


def test_typed_values_of_a_stripped_program(there, exported):
    host, *lines = there("hostname; bare kp trace --json --import app.kp -- ./deployed").lines
    hits = [json.loads(line) for line in lines]
    assert fields(hits, "handle") == [{"req": REQUESTS[0], "buf": "GET", "served": 0},
                                      {"req": REQUESTS[1], "buf": "POST", "served": 1}]
    assert fields(hits, "late") == [{"errno": EBADF, "len": 3}, {"errno": EBADF, "len": 4}]
    assert fields(hits, "handle%return") == [{"state": 1, "ret": 10}, {"state": 2, "ret": 20}]
    assert hits[2]["names"] == {"state": "READING"} and hits[2]["duration_ns"] > 0
    assert {hit["host"] for hit in hits} == {host}


def test_stat_and_record_pick_and_filter(there, exported):
    timed, keyed, *recorded = documents(there("""
        bare kp stat --json --import app.kp --latency handle --by state -- ./deployed
        bare kp stat --json --import app.kp --probe late --by len -- ./deployed
        bare kp record -q --import app.kp --filter 'state == CLOSED || len == 3' -- ./deployed
        kp trace --json --input perf.data
        nothing_is_left
        """))
    assert counts(timed) == {1: 1, 2: 1} and counts(keyed) == {3: 1, 4: 1}
    assert [(hit["event"], hit["fields"]) for hit in recorded] == [
        ("late", {"errno": EBADF, "len": 3}), ("handle%return", {"state": 2, "ret": 20})]


def test_a_running_process_is_found_by_its_build(there, exported, compile):
    other = compile("exported.c", "-O1 -g", name="other")
    result = there(f"""
        ./deployed 100000 & busy=$!
        await '[ "$(</proc/$busy/comm)" = deployed ]'
        rm deployed
        bare kp trace --json --import app.kp late -n 1 -p $busy
        kill $busy
        ! bare kp trace --import app.kp -x {other} -- {other}
        ! bare kp trace --import app.kp -- true
        nothing_is_left
        """)
    assert [hit["fields"]["errno"] for hit in documents(result)] == [EBADF]
    assert build_id(other) in result.stderr and "name it with --exec" in result.stderr


@pytest.mark.series("6.12")
def test_no_other_file_is_taken_for_the_one_that_is_meant(there, kp, compile, tmp_path):
    """The exported build is still in its place, and the new one has the same name."""
    old, new = (compile("exported.c", flags, name="app") for flags in ("-O2 -g", "-O1 -g"))
    kp("probe", "--export", "a.kp", "-x", old, "handle len")
    kp("probe", "--export", "b.kp", "-x", old, "settle id")
    result = there(f"""
        if kp stat --import a.kp -- {new}; then false; fi
        if kp trace --import a.kp -x {new} handle note -- {new}; then false; fi
        kp trace --json --import a.kp --import b.kp settle -- {old}
        """)
    assert result.stderr.count("another build") == 2
    assert [hit["fields"] for hit in documents(result)] == [{"id": 1}, {"id": 2}]


def test_without_bpf_no_value_is_made_up(there, exported):
    result = there("KP_NO_BPF=1 bare kp trace --json --import app.kp -- ./deployed")
    hits = documents(result)
    found = [(each["req"]["sizes"], each["buf"], each["served"]) for each in fields(hits, "handle")]
    assert found == [([7, -8, 9], None, 0), ([4, 5, 6], None, 1)]
    assert fields(hits, "late") == [{"errno": None, "len": None}] * 2
    assert [each["ret"] for each in fields(hits, "handle%return")] == [10, 20]
    assert "'buf' is unavailable here" in result.stderr


def test_kernel_and_module(there, warm_kp, kernel, compile, tmp_path):
    warm_kp("probe", "--export", "net.kp", "-k", kernel.vmlinux,
            "-a", "tcp_sendmsg%return size sk->sk_daddr current->comm",
            "-m", kernel.debug_module("dummy"), "-a", "dummy_setup dev->name")
    real = build_id(kernel.vmlinux)
    (tmp_path / "other.kp").write_text((tmp_path / "net.kp").read_text().replace(real, real[::-1]))
    sender = compile("syscalls.c", "-O2 -static", name="sender")
    result = there(f"""
        modprobe dummy numdummies=0
        bare kp trace --json --import net.kp -- sh -c '{sender}; ip link add far type dummy'
        rmmod dummy
        ! bare kp trace --import other.kp -- true
        nothing_is_left
        """)
    hits = documents(result)
    assert fields(hits, "tcp_sendmsg%return") == [
        {"size": size, "sk_daddr": "127.0.0.1", "comm": "sender", "ret": size}
        for size in (1234, 77)]
    assert len(fields(hits, "dummy_setup")) == 1
    assert "another build of the kernel" in result.stderr


@pytest.mark.series("6.12")
def test_definitions_alone_as_in_the_first_release(there, kp, compile, tmp_path):
    app = shutil.copy(compile("exported.c", "-O2 -g", name="app"), tmp_path)
    document = json.loads(kp("probe", "--export", "-", "-x", app,
                             "-a", "handle req->id len=len:u64",
                             "-a", "settle%return ret=$retval").stdout)
    first = json.loads((FIXTURES / "stored/0.1-export.kp").read_text())
    document["probes"] = [{key: probe[key] for key in first["probes"][0]}
                          for probe in document["probes"]]
    (tmp_path / "old.kp").write_text(json.dumps(document))
    result = there("""
        bare kp trace --json --import old.kp -- ./app
        ! bare kp stat --import old.kp --latency settle -- ./app
        """)
    assert [hit["fields"] for hit in documents(result)] == [
        {"id": 1, "len": 3}, {"ret": 10}, {"id": 2, "len": 4}, {"ret": 20}]
    assert "cannot time a call" in result.stderr
