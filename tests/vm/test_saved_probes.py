"""Saved and exported probes, placed by kp and by perf where there is no debug info."""
import shutil

import pytest

from harness.cache import build_id
from harness.probes import installed, trace
from harness.process import run

SALES = [{"count": 3, "price": 11}, {"count": 3, "price": 22}]


def bare(script):
    """Runs `script` as on a machine that has no debug packages and an empty cache."""
    return f"""HOME=$(mktemp -d /run/home.XXXX) unshare -m bash -e <<'END'
        mount -t tmpfs tmpfs /usr/lib/debug
        {script}\nEND"""


def values(hits, event):
    return [hit.values for hit in hits if hit.event == event]


@pytest.fixture
def app(compile, tmp_path):
    return shutil.copy(compile("cache_marked.c", name="app"), tmp_path)


def test_import_on_a_machine_without_debug_info(guest, warm_kp, app, compile, tmp_path):
    warm_kp("probe", "--export", "kernel.kp", "-k", guest.kernel.vmlinux,
            "-a", "tcp_sendmsg size sk->sk_err")
    warm_kp("probe", "--export", "app.kp", "-x", app, "-a", "sell item->count price",
            "-a", "sell%return sum=$retval")
    run("strip", app, "-o", tmp_path / "deployed")
    (tmp_path / "app").unlink()

    refused = guest.run(bare("cat kernel.kp app.kp | kp probe --import -"), status=1)
    assert "name it with -x" in refused.stderr and installed(guest) == []
    guest.run(bare("cat kernel.kp app.kp | kp probe --import - -x ./deployed"))
    hits = trace(guest, f"./deployed; {compile('syscalls.c', '-O2 -static')}")
    assert values(hits, "tcp_sendmsg") == [{"size": 1234, "sk_err": 0}, {"size": 77, "sk_err": 0}]
    assert values(hits, "sell") == SALES
    assert values(hits, "sell__return") == [{"sum": 133}, {"sum": 199}]


def test_import_refuses_another_kernel(guest, warm_kp, tmp_path):
    warm_kp("probe", "--export", "kernel.kp", "-k", guest.kernel.vmlinux, "-a", "vfs_read count")
    text, real = (tmp_path / "kernel.kp").read_text(), build_id(guest.kernel.vmlinux)
    (tmp_path / "other.kp").write_text(text + text.replace(real, real[::-1]))
    said = guest.run("kp probe --import other.kp", status=1).stderr
    assert "another build of the kernel" in said and real in said and real[::-1] in said
    assert installed(guest) == []


def test_import_for_a_module_before_and_after_loading(guest, warm_kp, tmp_path):
    module = guest.kernel.debug_module("dummy")
    warm_kp("probe", "--export", "m.kp", "-m", module, "-a", "dummy_setup dev->name:string")
    text, real = (tmp_path / "m.kp").read_text(), build_id(module)
    (tmp_path / "other.kp").write_text(text.replace(real, real[::-1]))
    refuse = bare("kp probe -f --import other.kp")
    guest.run("modprobe -r dummy")
    assert "another build" in guest.run(refuse, status=1).stderr
    guest.run(bare("kp probe --import m.kp"))
    assert len(values(trace(guest, "modprobe dummy numdummies=1"), "dummy_setup")) == 1
    assert "another build of the module dummy" in guest.run(refuse, status=1).stderr
    guest.run(bare("kp probe -f --import m.kp") + "\nrmmod dummy")
    assert [one.event for one in installed(guest)] == ["dummy_setup", "dummy_setup_1"]


@pytest.mark.parametrize("saver, user", [("kp", "perf"), ("perf", "kp")])
def test_each_tool_places_what_the_other_saved(guest, app, saver, user):
    guest.run(f"""export HOME=$(mktemp -d /run/home.XXXX)
        {saver} probe --cache -n -x ./app -a 'sell item->count price' -a 'shop:paid=sell price'
        strip app; rm -f ~/.debug/.build-id/*/*/elf
        {user} probe -x ./app 'sell item->count price'
        {user} probe -x ./app %shop:paid
        {user} probe -x ./app %sdt_shop:total""")
    hits = trace(guest, "./app")
    assert values(hits, "sell") == SALES
    assert values(hits, "paid") == [{"price": 11}, {"price": 22}]
    assert [hit["arg1"] for hit in values(hits, "total")] == [133, 199, 199]


def test_perf_places_a_kernel_probe_that_kp_saved(guest, warm_kp, compile):
    cache = "--buildid-dir /run/saved"
    warm_kp("probe", "--export", "kernel.kp", "-k", guest.kernel.vmlinux,
            "-a", "tcp_sendmsg:5 size")
    guest.run(bare(f"kp {cache} probe --cache -n --import kernel.kp\n"
                   f"kp {cache} probe 'tcp_sendmsg:5 size'\n"
                   f"kp probe -d '*'\nperf {cache} probe 'tcp_sendmsg:5 size'"))
    hits = trace(guest, compile("syscalls.c", "-O2 -static"))
    assert values(hits, "tcp_sendmsg_L5") == [{"size": 1234}, {"size": 77}]


def test_build_ids_of_the_kernel_and_its_modules(guest):
    listed = guest.run("kp buildid-list -k; kp buildid-list -m").lines
    assert listed[0] == listed[1].split()[0] == build_id(guest.kernel.vmlinux)
    [overlay] = [line.split() for line in listed if line.endswith("[overlay]")]
    assert overlay[0] == build_id(guest.kernel.debug_module("overlay"))
    assert "0x" + overlay[1] in guest.run("grep ^overlay /proc/modules").stdout


@pytest.mark.series("6.12")
def test_files_of_a_recording(guest, app):
    def lines(command):
        return sorted(guest.run(f"export HOME=/run/recorder; {command}").lines)

    guest.run("mkdir /run/recorder; kp probe -x ./app sell\n"
              "HOME=/run/recorder perf record -q -N --buildid-all -e probe_app:sell ./app")
    own = f"{build_id(app)} {app}"
    everything = lines("kp buildid-list")
    assert own in everything and everything == lines("perf buildid-list -f")
    assert lines("kp buildid-list -H") == [own]
    assert lines("kp buildid-cache -M perf.data") == everything
    guest.run("HOME=/run/recorder kp buildid-cache -a perf.data")
    assert lines("kp buildid-cache -M perf.data") == []
