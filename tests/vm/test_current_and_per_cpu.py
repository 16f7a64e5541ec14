"""Definitions that read the current task or a CPU's own data, judged by BTF and nm."""
import re
import shutil

import pytest

from harness.probes import definitions, file_offset, symbols
from oracle import btf

pytestmark = pytest.mark.series("6.12")


@pytest.fixture(scope="module")
def newer(kernel, tmp_path_factory):
    """A vmlinux whose tracefs README has the words that Linux 7.3 added."""
    copy = tmp_path_factory.mktemp("newer") / "vmlinux"
    shutil.copy(kernel.vmlinux, copy)
    with open(copy, "r+b") as file:
        file.seek(file_offset(copy, dict(symbols(copy, "rRdD"))["readme_msg"]))
        file.write(b"$current this_cpu_read(<fetcharg>), this_cpu_ptr(<fetcharg>)\n")
    yield copy
    copy.unlink()


@pytest.fixture(scope="module")
def offsets(kernel):
    """By the kernel's BTF, for each "STRUCT MEMBER" that is wanted."""
    types = {each["id"]: each for each in btf.dump(kernel.vmlinux)}
    structs = {each["name"]: each for each in types.values() if each["kind"] == "STRUCT"}

    def members(outer, start=0):
        for member in outer.get("members", ()):
            at = start + member["bits_offset"] // 8
            yield member["name"], at
            if member["name"] == "(anon)":
                yield from members(types[member["type_id"]], at)

    return lambda *wanted: [dict(members(structs[outer]))[name]
                            for outer, name in map(str.split, wanted)]


def fetches(kp, vmlinux, arguments):
    [only] = definitions(kp("probe", "-k", vmlinux, "-D", f"vfs_read {arguments}"))
    return only.arguments


def test_current(warm_kp, offsets, newer):
    pid, mm, total, parent, comm = offsets(
        "task_struct pid", "task_struct mm", "mm_struct total_vm",
        "task_struct parent", "task_struct comm")
    assert fetches(warm_kp, newer, "current current->pid current->mm->total_vm "
                                   "current->parent->comm") == {
        "current": "$current:x64", "pid": f"+{pid}($current):s32",
        "total_vm": f"+{total}(+{mm}($current)):x64",
        "comm": f"+{comm}(+{parent}($current)):string"}


def test_per_cpu_variable(warm_kp, kernel, offsets, newer):
    addresses = dict(symbols(kernel.vmlinux, "dDA"))
    [member] = offsets("rq cpu")
    found = fetches(warm_kp, newer, "this_cpu(runqueues).cpu at=&this_cpu(runqueues).cpu")
    for name, pattern in ("cpu", r"\+0\({}\):s32"), ("at", "{}:x64"):
        symbol, offset = re.fullmatch(pattern.format(r"this_cpu_ptr\(@(\w+)\+(\d+)\)"),
                                      found[name]).groups()
        assert addresses[symbol] + int(offset) == addresses["runqueues"] + member


def test_per_cpu_pointer(warm_kp, offsets, newer):
    mm, pointer, member = offsets("task_struct mm", "mm_struct pcpu_cid", "mm_cid cid")
    assert fetches(warm_kp, newer, "this_cpu(current->mm->pcpu_cid)->cid") == {
        "cid": f"+{member}(this_cpu_ptr(+{pointer}(+{mm}($current)))):s32"}


def test_pointer_in_a_global_is_not_taken_for_a_variable(warm_kp, newer):
    result = warm_kp("probe", "-k", newer, "-D", "vfs_read this_cpu(uprobe_cpu_buffer)->buf",
                     status=None)
    assert result.status and "per-CPU pointer in a global" in result.stderr
    assert "kp trace can show it" in result.stderr


@pytest.mark.parametrize("typed", ["current->comm", "current->comm:string"])
def test_every_kernel_has_the_name(warm_kp, kernel, typed):
    assert fetches(warm_kp, kernel.vmlinux, typed) == {"comm": "$comm:string"}


@pytest.mark.parametrize("typed, reason", [
    ("current->pid", "the current task"), ("current->parent->comm", "the current task"),
    ("((char *)current):string", "the current task"),
    ("this_cpu(runqueues).nr_running", "a CPU's own data"),
])
def test_older_kernels_point_to_trace(warm_kp, kernel, typed, reason):
    result = warm_kp("probe", "-k", kernel.vmlinux, "-D", f"vfs_read {typed}", status=None)
    assert result.status and reason in result.stderr and "kp trace can show it" in result.stderr


@pytest.mark.parametrize("setting", ["", "KP_NO_BPF=1"])
def test_name_is_read_live(guest, setting):
    result = guest.run(f"{setting} kp trace 'vfs_write current->comm' -- "
                       "dd if=/dev/zero of=/dev/null count=1 status=none")
    assert re.findall(r"comm=(\S+)", result.stdout) == ['"dd"']


def test_raw_fetches_are_read_by_bpf(guest, offsets):
    pid, cpu = offsets("task_struct pid", "rq cpu")
    result = guest.run(f"kp trace 'vfs_write p=+{pid}($current):s32 "
                       f"c=+{cpu}(this_cpu_ptr(@runqueues)):s32' -- "
                       "taskset -c 1 dd if=/dev/zero of=/dev/null count=1 status=none")
    [line] = result.lines
    assert line.endswith(f"p={line.split()[1]} c=1")
