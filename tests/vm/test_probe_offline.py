"""kp probe on a vmlinux that is not running, judged by nm, gdb and perf."""
import hashlib
import os
import re
import subprocess

import pytest

from harness.cache import perf_needs_tracefs
from harness.probes import definitions, line_of, numbered_lines, symbols, variables
from harness.process import run


@pytest.fixture
def probe(warm_kp, kernel):
    return lambda *words, **options: warm_kp("probe", "-k", kernel.vmlinux, *words, **options)


@pytest.fixture(scope="module")
def functions(kernel):
    return symbols(kernel.vmlinux)


def address(functions, definition):
    symbol, _, offset = definition.place.partition("+")
    [start] = [start for name, start in functions if name == symbol]
    return start + int(offset or "0", 0)


@perf_needs_tracefs
def test_same_definitions_as_perf(probe, kernel, tmp_path):
    words = ["-D", "do_sys_openat2 $params", "-D", "tcp_sendmsg size sk->sk_err",
             "-D", "vfs_read file->f_inode->i_sb->s_dev"]
    theirs = run("perf", "probe", "-k", kernel.vmlinux, *words, env={"HOME": tmp_path})
    assert probe(*words).lines == theirs.lines


def test_duplicate_names(probe, functions):
    expected = sorted(start for name, start in functions if name == "load_elf_phdrs")
    assert len(expected) == 2
    assert sorted(address(functions, each)
                  for each in definitions(probe("-D", "load_elf_phdrs"))) == expected


def test_params_are_those_of_the_function_alone(probe):
    result = probe("-D", "folio_unlock $params")
    assert result.lines and all(
        re.findall(r" (\w+)=", line) in (["folio"], []) for line in result.lines)
    assert "folio_unlock+0 folio=%di:x64" in result.stdout


@pytest.mark.series("6.12")
def test_every_site_is_defined_whatever_it_can_read(probe):
    result = probe("-D", "kmalloc_noprof size")
    sites = definitions(result)
    assert sorted(each.place for each in sites) == sorted(
        each.place for each in definitions(probe("-D", "kmalloc_noprof")))
    without = sum("size" not in each.arguments for each in sites)
    assert len(sites) > 1000 and 0 < without < len(sites) / 2
    assert re.search(rf"\b{without}\b", result.stderr)


def test_computed_pointer_is_no_load(probe, functions, kernel):
    """Where gdb says that x is a register plus a constant, kp must leave it out."""
    sites = definitions(probe("-D", "init_completion x"))
    loads = [each for each in sites if "(" in each.arguments.get("x", "")]
    assert any("x" not in each.arguments for each in sites)
    for each in loads:
        place = address(functions, each)
        scope = run("gdb", "-batch", "-ex", f"info scope *{place:#x}", kernel.vmlinux).stdout
        ranges = re.findall(r"Range (0x\w+)-(0x\w+): (.*?)(?=Range|, length)", scope, re.S)
        assert not any(int(low, 16) <= place < int(high, 16) and "stack_value" in text
                       for low, high, text in ranges), each


def test_file_name_matches_whole_components(probe, kernel):
    line = line_of(kernel.source / "fs/read_write.c", "ret = rw_verify_area(READ, file, pos,")
    assert definitions(probe("-D", f"read_write.c:{line}"))
    assert probe("-D", f"ead_write.c:{line}", status=1).stdout == ""


def test_bootconfig(probe, kernel):
    assert '"probes"' in (kernel.source / "kernel/trace/trace_boot.c").read_text()
    arguments = "-D", "vfs_read count"
    [plain] = probe(*arguments).lines
    assert probe("--bootconfig", *arguments).lines == [
        f"ftrace.event.kprobes.vfs_read.probes = '{plain.split(' ', 1)[1]}'"]


def test_source_tree(probe, kernel):
    lines = numbered_lines(probe("-s", kernel.source, "-L", "icmp_rcv"))
    assert lines[0] == "int icmp_rcv(struct sk_buff *skb)"


def test_missing_source_says_where_it_looked(warm_kp, kernel, tmp_path):
    result = warm_kp("probe", "-k", kernel.vmlinux, "-s", tmp_path, "-L", "icmp_rcv", status=1)
    assert str(tmp_path) in result.stderr and "net/ipv4/icmp.c" in result.stderr


def contents(index):
    """A digest of all but the trailer, which holds the file's time."""
    return hashlib.sha256(index.read_bytes()[:-24]).hexdigest()


def test_index_is_shared_small_and_rebuilt(kp, kernel):
    arguments = "probe", "-k", kernel.vmlinux, "-D", "vfs_read count"
    racers = [subprocess.Popen([kp.path, *arguments], env=kp.env, stdout=subprocess.PIPE, text=True)
              for _ in range(2)]
    expected = "p:probe/vfs_read vfs_read+0 count=%dx:x64\n"
    assert [(each.communicate()[0], each.returncode) for each in racers] == [(expected, 0)] * 2

    files = [path for path in (kp.home / ".debug").rglob("*")
             if path.is_file() and not path.is_symlink()]
    assert 0 < sum(path.stat().st_size for path in files) < kernel.vmlinux.stat().st_size / 8
    index = max(files, key=lambda path: path.stat().st_size)
    whole, inode = contents(index), index.stat().st_ino
    assert kp(*arguments).stdout == expected and index.stat().st_ino == inode

    index.chmod(0o600)
    index.write_bytes(index.read_bytes()[:1 << 20])
    assert kp(*arguments).stdout == expected and contents(index) == whole


def test_default_filter_hides_export_tables(probe):
    names = {name for _, name in variables(probe("-V", "schedule", "--externs"))}
    assert "jiffies" in names
    assert not any(re.match(r"__k..?.tab_|__crc_", name) for name in names)


def test_symfs_finds_the_kernel_files(warm_kp, kernel):
    result = warm_kp("probe", "--symfs", kernel.root, "-m", kernel.module("xfs"), "-D",
                     "xfs_file_read_iter iocb->ki_pos")
    assert [(each.place, list(each.arguments)) for each in definitions(result)] == [
        ("xfs:xfs_file_read_iter+0", ["ki_pos"])]


@pytest.mark.parametrize("typed, hint", [
    ("tcp_sendmsg sk->skc_state", "__sk_common.skc_state"),
    ("schedule runqueues.nr_running", "this_cpu()"),
    ("vfs_read file->dentry", "f_path.dentry"),
    ("sys_openat", "syscalls:sys_enter_openat"),
    ("vfs_read()", "Did you mean vfs_read?"),
    ("vfs_read+0x1c/0x21", "another build"),
    ("vfs_read vfs_write", "give each with -a"),
    ("vfs_read current->pid", "kp trace can show it"),
    ("ffffffff81449050", "0xffffffff81449050"),
    ("xfs_file_open", "add -m"),
])
def test_habits_get_a_hint(probe, typed, hint):
    result = probe("-D", typed, status=None)
    assert result.status and hint in result.stderr


def test_allocators_can_be_found(probe, kernel):
    name = "kmalloc" if kernel.series == "6.1" else "kmalloc_noprof"
    assert re.search(rf"Inlined everywhere.* {name}\.", probe("-F", name).stderr)
    if name != "kmalloc":
        assert f"Did you mean {name}?" in probe("-V", "kmalloc", status=1).stderr


def test_variables_at_a_return_include_the_result(probe):
    assert ("ssize_t", "$retval") in variables(probe("-V", "vfs_read%return"))


@pytest.mark.parametrize("spec, expected", [
    ("ip_rt_update_pmtu skb", "skb=%dx:x64"), ("dmar_alloc_hwirq node", "node=%si:s32"),
])
def test_parameter_whose_register_is_not_filled_yet(probe, spec, expected):
    """For 6.12, DWARF names a callee-saved register from the first instruction on."""
    assert probe("-D", spec).stdout.split()[-1] == expected


@pytest.mark.parametrize("pointer, step", [
    ("free_pcppages_bulk zone->per_cpu_pageset", "->count"),
    ("netdev_refcnt_read dev->pcpu_refcnt", "[0]"), ("free_percpu ptr", ":string")])
def test_per_cpu_pointer_is_not_followed(probe, kernel, pointer, step):
    assert definitions(probe("-s", kernel.source, "-D", pointer))
    assert "per-CPU" in probe("-s", kernel.source, "-D", pointer + step, status=1).stderr


def test_large_index_that_rotted_is_rebuilt(kp, kernel):
    query = "probe", "-k", kernel.vmlinux, "-D", "vfs_read count"
    answer = kp(*query).stdout
    [index] = kp.home.glob(".debug/.kp/*/index*")
    whole, times = index.read_bytes(), index.stat()
    assert "Indexing" not in kp(*query, "-v").stderr
    index.write_bytes(whole.replace(b"\0vfs_read\0", b"\0vfs_reae\0"))
    os.utime(index, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert kp(*query).stdout == answer and "count=%dx" in answer
    assert b"\0vfs_reae\0" not in index.read_bytes()


def test_modules_are_completed(warm_kp, kernel):
    assert warm_kp("__complete", f"kp probe --symfs {kernel.root} -m btr").lines[1:] == ["fs"]
