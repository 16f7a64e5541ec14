"""A stock kernel: kallsyms and BTF, and no vmlinux. Reading kallsyms is slow in a guest."""
import json
import random
import re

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
    assert sorted({event for event, _, ours, theirs in shared if ours != theirs}) == []
    refused = [event for event, arguments in dwarf.items() if arguments and event not in btf]
    print(f"\nOf {len(dwarf)} functions, {len(refused)} have parameters only with DWARF")
    assert len(refused) < len(dwarf) / 8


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


def test_no_function_gets_the_prototype_of_a_namesake(kp, warm_kp, kernel, stripped_vmlinux):
    """In one of the kernels or both, BTF describes a function of the name that is inlined."""
    namesakes = ["bsg_timeout", "flag_show", "free_rule", "free_ruleset", "get_attention_status",
                 "hash", "init_desc", "kmem_cache_release", "may_create", "store_status"]

    def by_event(run_kp, vmlinux):
        result = run_kp("probe", "-k", vmlinux, "--no-inlines", "--keep-going", "-D", "-",
                        status=1, input="".join(f"{name}+0 $params\n" for name in
                                                [*namesakes, "vfs_read", "no_such_function"]))
        return {one.event: one.arguments for one in definitions(result)}, result.stderr

    (btf, said), (dwarf, _) = by_event(kp, stripped_vmlinux), by_event(warm_kp, kernel.vmlinux)
    assert btf == {event: dwarf[event] for event in btf} and "vfs_read" in btf
    assert "may be that of another function" in said


def test_a_count_of_zero_is_not_given_as_fact(guest, stock):
    """do_sys_open has a symbol, but the system calls have it inlined."""
    opening = "-- cat /etc/hostname"
    assert int(guest.run(f"kp stat -x, --probe do_sys_open {opening}").stdout.split(",")[0]) > 0
    result = stock(f"""
        kp stat --probe do_sys_open --probe vfs_read --probe __x64_sys_sync -o text {opening}
        kp probe -q do_sys_open
        kp stat -x, -e probe:do_sys_open -o csv {opening}
        kp stat --json -e probe:do_sys_open -o json {opening}
        kp stat --json -e probe:do_sys_open --by comm -o table {opening}
        kp record -e probe:do_sys_open {opening}
        kp trace -e probe:do_sys_open {opening}""")
    read = {name: (guest.dir / name).read_text() for name in ("text", "csv", "json", "table")}
    counts = {event: count for count, event in re.findall(r"(<.*>|\d+) +probe:(\w+)", read["text"])}
    assert counts["do_sys_open"] == "<not counted>" and int(counts["vfs_read"]) > 0
    assert counts["__x64_sys_sync"] == "0"
    assert "<not counted>,,probe:do_sys_open" in read["csv"] and "<not counted>" in read["json"]
    assert json.loads(read["table"])["not_counted"] == [{"event": "probe:do_sys_open"}]
    assert result.stderr.count("do_sys_open had no hit, yet") == result.stderr.count("Warn") == 5
    assert "No hits." not in result.stderr
