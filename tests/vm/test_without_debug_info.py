"""A stock kernel: kallsyms and BTF, and no vmlinux. Reading kallsyms is slow in a guest."""
import random

import pytest

from harness.probes import definitions, trace, variables
from harness.process import run


@pytest.fixture
def stock(guest):
    """Runs a script where the debug package is not installed and nothing is cached."""
    def in_guest(script, **options):
        (guest.dir / "stock.sh").write_text(script)
        return guest.run("""unshare -m bash -ec '
            mount -t tmpfs none /usr/lib/debug
            HOME=$(mktemp -d) exec bash -e stock.sh'""", **options)
    return in_guest


def test_members_parameters_and_result(guest, stock):
    stock("""kp probe -a 'vfs_write file->f_flags count' -a 'all=vfs_write $params' \\
                      -a 'do_sys_openat2%return r=$retval' \\
                      -m overlay -a 'ovl_lookup name=dentry->d_name.name:string'""")
    hits = trace(guest, "dd if=/dev/zero of=/dev/null bs=777 count=1 oflag=append status=none;"
                        "! cat /no-such-name")
    values = [hit.values for hit in hits]
    o_wronly, o_append, o_largefile = 0o1, 0o2000, 0o100000
    assert {"f_flags": o_wronly | o_append | o_largefile, "count": 777} in values
    assert [list(hit.values) for hit in hits if hit.event == "all" and hit.values["count"] == 777
            ] == [["file", "buf", "count", "pos"]]
    assert {"r": -2} in [hit.values for hit in hits if hit.command == "cat"]
    assert {"name": "no-such-name"} in values


def test_listings(stock):
    assert set(variables(stock("kp probe -V vfs_write"))) == {
        ("struct file*", "file"), ("char*", "buf"), ("size_t", "count"), ("loff_t*", "pos")}
    assert {"vfs_read", "vfs_readlink"} <= set(stock("kp probe -F 'vfs_read*'").lines)


def test_lines_name_the_debug_package(stock, kernel):
    said = stock("kp probe vfs_write:5", status=1).stderr
    assert f"linux-image-{kernel.release}-dbg" in said


@pytest.fixture(scope="session")
def stripped_vmlinux(kernel, tmp_path_factory):
    path = tmp_path_factory.mktemp("stripped") / "vmlinux"
    run("objcopy", "--strip-debug", "--remove-relocations=*", kernel.vmlinux, path)
    yield path
    path.unlink()


def compare_parameters(with_btf, with_dwarf, count):
    names = [name for name in with_btf("-F").lines if "." not in name]
    chosen = random.Random(1).sample(names, min(count, len(names)))

    def by_event(probe):
        result = probe("--no-inlines", "--keep-going", "-D", "-", status=None, timeout=900,
                       input="".join(f"{name}+0 $params\n" for name in chosen))
        return {one.event: one.arguments for one in definitions(result)}

    btf, dwarf = by_event(with_btf), by_event(with_dwarf)
    shared = [(event, name, fetch, dwarf[event][name]) for event, arguments in btf.items()
              for name, fetch in arguments.items() if name in dwarf.get(event, ())]
    assert len(shared) > len(chosen)
    # BTF keeps one prototype for a name, at times that of a namesake which is always inlined.
    differing = sorted({event for event, _, ours, theirs in shared if ours != theirs})
    print(f"\nOf {len(btf)} functions, BTF has a namesake's prototype for: {differing}")
    for name in differing:
        [answer] = with_dwarf("--json", "-D", name).json()["probes"]
        assert len({site["file"] for site in answer["sites"]}) > 1, name


def test_kernel_btf_agrees_with_dwarf(kp, warm_kp, kernel, stripped_vmlinux, sweep):
    compare_parameters(
        lambda *args, **options: kp("probe", "-k", stripped_vmlinux, *args, **options),
        lambda *args, **options: warm_kp("probe", "-k", kernel.vmlinux, *args, **options),
        100000 if sweep else 300)


def test_module_btf_agrees_with_dwarf(kp, warm_kp, kernel, stripped_vmlinux):
    alone = kp.cwd / kernel.module("overlay").name
    alone.write_bytes(kernel.module("overlay").read_bytes())
    compare_parameters(
        lambda *args, **options: kp("probe", "-k", stripped_vmlinux, "-m", alone, *args, **options),
        lambda *args, **options: warm_kp("probe", "-m", kernel.debug_module("overlay"), *args,
                                         **options),
        300)
