"""Addresses, paths, flags and tasks of the kernel, against what a program gave it."""
import re
import shlex

import pytest

from harness.bpf import BPF_FLAGS, SOURCES, counts, documents
from harness.probes import definitions
from harness.process import run
from harness.truth import differences, told, traced

one_kernel = pytest.mark.series("6.12")


@pytest.fixture
def program(compile):
    return compile("whole/kernel.c")


def without_debug_info(bpf):
    def in_guest(script):
        hidden = f"mount -t tmpfs none /usr/lib/debug; export HOME=$(mktemp -d); {script}"
        return bpf(f"unshare -m bash -ec {shlex.quote(hidden)}")
    return in_guest


@pytest.mark.parametrize("types", ["DWARF", "BTF"])
def test_values(bpf, program, tmp_path, types):
    wanted = told(bpf(str(program)).stdout)
    seen, truth = traced(bpf if types == "DWARF" else without_debug_info(bpf), tmp_path, program,
                         wanted=wanted, files={point: None for point, _ in wanted})
    function = "tcp_v4_connect", "sk->sk_prot->connect"
    seen[function] = [re.sub(r"0x\w+ \((\w+)\)", r"\1", text) for text in seen[function]]
    assert differences(seen, truth) == []


@one_kernel
def test_ports_are_in_host_order_everywhere(bpf, compile, program):
    """The program's second port is 443 with its bytes swapped."""
    probe = "'tcp_connect sk->sk_dport sk->sk_daddr'"
    https = compile(SOURCES / "https.c", BPF_FLAGS, cc="clang")
    by_port, by_address, by_program, grouped = documents(bpf(f"""
        quietly() {{ kp "$@" -o answer -- {program} >/dev/null; cat answer; }}
        quietly trace --json {probe} --filter 'sk_dport == 443'
        quietly trace --json {probe} --filter 'sk_daddr == 127.1.0.0/16'
        quietly trace --json {probe} --bpf-filter {https}
        quietly stat --json --probe {probe} --filter 'sk_dport != 8443' --by sk_daddr,sk_dport"""))
    assert by_port["fields"] == by_program["fields"] == {"sk_dport": 443, "sk_daddr": "127.0.0.9"}
    assert by_address["fields"] == {"sk_dport": 0xbb01, "sk_daddr": "127.1.2.3"}
    assert counts(grouped) == {("127.0.0.9", 443): 1, ("127.1.2.3", 0xbb01): 1}


def test_gfp_flags_have_the_names_that_the_kernel_prints(bpf, guest, program, tmp_path):
    function = "kmem_cache_alloc" + ("" if guest.kernel.series == "6.1" else "_noprof")
    bpf(f"""
        own=$T/instances/gfp; mkdir $own; trap 'rmdir $own' EXIT
        echo 'comm == "kernel"' >$own/events/kmem/kmem_cache_alloc/filter
        echo 1 >$own/events/kmem/kmem_cache_alloc/enable
        kp trace -o hits '{function}%return gfpflags $retval' -- {program}
        cat $own/trace >names
        echo 0 >$own/options/hash-ptr; cat $own/trace >pointers""")
    # With real pointers, 6.1 prints no flags.
    printed = {(int(pointer, 16), frozenset(names.split("|"))) for pointer, names in zip(
        re.findall(r"ptr=(\w+)", (tmp_path / "pointers").read_text()),
        re.findall(r"gfp_flags=(\S+)", (tmp_path / "names").read_text()), strict=True)}
    shown = {(int(pointer, 16), frozenset(names.split("|"))) for names, pointer in re.findall(
        r"^ *kernel .*gfpflags=\w+ \((\S+)\) ret=(\w+)", (tmp_path / "hits").read_text(), re.M)}
    assert len({names for _, names in shown}) >= 3 and shown <= printed


@one_kernel
def test_casts_and_layouts_are_those_of_the_compiler(warm_kp, kernel, compile, tmp_path):
    paths = [("tcp_sock", "snd_cwnd"), ("sock", "__sk_common.skc_dport"), ("sock", "sk_socket"),
             ("socket_alloc", "socket"), ("socket_alloc", "vfs_inode.i_ino")]
    types = run("bpftool", "btf", "dump", "file", kernel.vmlinux, "format", "c").stdout
    (tmp_path / "offsets.c").write_text(types + "int main(void) {" + "".join(
        f'__builtin_printf("%zu\\n", __builtin_offsetof(struct {type}, {path}));'
        for type, path in paths) + "}")
    offsets = compile(tmp_path / "offsets.c", "-w -DBPF_NO_PRESERVE_ACCESS_INDEX")
    window, port, socket, inner, inode = map(int, run(offsets).lines)
    [probe] = definitions(warm_kp(
        "probe", "-k", kernel.vmlinux, "-D", "tcp_connect ((struct tcp_sock *)sk)->snd_cwnd "
        "sk->sk_dport:x16 container_of(sk->sk_socket, struct socket_alloc, socket)->vfs_inode.i_ino"
    ))
    assert probe.arguments == {"snd_cwnd": f"+{window}(%di):x32", "sk_dport": f"+{port}(%di):x16",
                               "i_ino": f"+{inode - inner}(+{socket}(%di)):x64"}
    [listed] = warm_kp("probe", "-k", kernel.vmlinux, "--type", "struct tcp_sock",
                       "--json").json()["types"]
    assert [member["bit_offset"] for member in listed["members"]
            if member["name"] == "snd_cwnd"] == [window * 8]
