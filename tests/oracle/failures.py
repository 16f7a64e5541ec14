"""The judge of kp why: failing calls of fixtures/why/failing.c, and the test that refuses each.

The causes are model-labelled, from the kernels' source. Each is a function and a piece of the
first statement in it that has that text. Where the kernels differ, a case lists both.
"""
import re
from typing import NamedTuple

SETUP = """
    mount -t tmpfs tmpfs /mnt; trap 'umount /mnt' EXIT
    mkdir /mnt/full; touch /mnt/full/file; ln -s loop /mnt/loop; modprobe loop
    """


class Case(NamedTuple):
    call: str
    error: str
    causes: dict


def case(call, error, **causes):
    return Case(call, error, causes)


KEEPCNT = "val < 1 || val > MAX_TCP_KEEPCNT"
SHORT = "addr_len < sizeof(struct sockaddr_in)"
UNALIGNED = "offset_in_page(start)"
CASES = {
    "maxseg": case("setsockopt", "EINVAL", tcp_sock_set_maxseg="val < TCP_MIN_MSS"),
    "keepcnt": case("setsockopt", "EINVAL", tcp_sock_set_keepcnt=KEEPCNT,
                    do_tcp_setsockopt=KEEPCNT),
    "congestion": case("setsockopt", "ENOENT", tcp_set_congestion_control="if (!ca)"),
    "short_option": case("setsockopt", "EINVAL", sk_setsockopt="optlen < sizeof(int)"),
    "no_socket": case("listen", "ENOTSOCK", sockfd_lookup_light="if (likely(sock))",
                      __sys_listen="if (unlikely(!sock))"),
    "family": case("socket", "EAFNOSUPPORT", __sock_create="family >= NPROTO"),
    "protocol": case("socket", "EINVAL", inet_create="protocol >= IPPROTO_MAX"),
    "bind_twice": case("bind", "EINVAL", __inet_bind="!= TCP_CLOSE || inet->inet_num"),
    "bind_short": case("bind", "EINVAL", inet_bind=SHORT, inet_bind_sk=SHORT),
    "listen_udp": case("listen", "EOPNOTSUPP", sock_no_listen="return -EOPNOTSUPP"),
    "accept": case("accept", "EINVAL", inet_csk_accept="sk_state != TCP_LISTEN"),
    "too_long": case("sendto", "EMSGSIZE", udp_sendmsg="len > 0xFFFF"),
    "no_address": case("sendto", "EDESTADDRREQ", udp_sendmsg="sk_state != TCP_ESTABLISHED"),
    "no_peer": case("getpeername", "ENOTCONN", inet_getname="if (!inet->inet_dport"),
    "connect": case("connect", "EAFNOSUPPORT", tcp_v4_connect="sin_family != AF_INET"),

    "empty_map": case("mmap", "EINVAL", do_mmap="if (!len)"),
    "read_only": case("mmap", "EACCES", do_mmap="if (!(file->f_mode & FMODE_WRITE))"),
    "mprotect": case("mprotect", "EINVAL", do_mprotect_pkey="start & ~PAGE_MASK"),
    "madvise": case("madvise", "EINVAL", do_madvise="!madvise_behavior_valid"),
    "munmap": case("munmap", "EINVAL", do_mas_munmap=UNALIGNED, do_vmi_munmap=UNALIGNED),
    "mremap": case("mremap", "EINVAL", __do_sys_mremap="MREMAP_FIXED && !(flags"),

    "epoll_flags": case("epoll_create1", "EINVAL", do_epoll_create="flags & ~EPOLL_CLOEXEC"),
    "epoll_twice": case("epoll_ctl", "EEXIST", do_epoll_ctl="if (!epi)",
                        do_epoll_ctl_file="if (!epi)"),
    "epoll_absent": case("epoll_ctl", "ENOENT", do_epoll_ctl="if (epi)"),
    "epoll_file": case("epoll_ctl", "EPERM", do_epoll_ctl="!file_can_poll"),
    "epoll_wait": case("epoll_wait", "EINVAL", do_epoll_wait="maxevents <= 0"),

    "signal_number": case("kill", "EINVAL", check_kill_permission="!valid_signal(sig)"),
    "no_process": case("kill", "ESRCH", kill_pid_info="if (p)", kill_pid_info_type="if (p)"),
    "catch_kill": case("rt_sigaction", "EINVAL", do_sigaction="sig_kernel_only(sig)"),
    "small_stack": case("sigaltstack", "ENOMEM", do_sigaltstack="ss_size < min_ss_size"),
    "mask": case("rt_sigprocmask", "EINVAL", sigprocmask="switch (how)"),

    "key_size": case("bpf", "EINVAL", array_map_alloc_check="attr->key_size != 4"),
    "no_key": case("bpf", "ENOENT", bpf_map_copy_value="if (!ptr)"),
    "past_array": case("bpf", "E2BIG", array_map_update_elem="index >= array->map.max_entries"),
    "frequency": case("perf_event_open", "EINVAL", __do_sys_perf_event_open="attr.sample_freq >"),

    "missing": case("openat", "ENOENT", traverse_mounts="d_flags_negative(flags)"),
    "write_folder": case("openat", "EISDIR", may_open="acc_mode & MAY_WRITE"),
    "exclusive": case("openat", "EEXIST", do_open="(open_flag & O_EXCL)"),
    "loop": case("openat", "ELOOP", reserve_stack="MAXSYMLINKS"),
    "write_only": case("read", "EBADF", vfs_read="f_mode & FMODE_READ"),
    "seek_pipe": case("lseek", "ESPIPE", vfs_llseek="FMODE_LSEEK"),
    "mkdir": case("mkdir", "EEXIST", filename_create="d_is_positive(dentry)"),
    "rmdir": case("rmdir", "ENOTEMPTY", shmem_rmdir="!simple_empty(dentry)"),
    "truncate": case("ftruncate", "EINVAL", do_sys_ftruncate="length < 0"),
    "module": case("ioctl", "ENODEV", loop_control_remove="!lo || !lo->idr_visible"),
}


def statement_lines(path, function, text):
    """The numbers of the lines from the first of the function that has the text to its end."""
    lines = path.read_text(errors="replace").split("\n")
    name = function.removeprefix("__do_sys_")
    head = re.compile(rf"SYSCALL_DEFINE.\({name},|(\w.*\W)?{function} ?\(.*[^;]$")
    start = next(number for number, line in enumerate(lines) if head.match(line))
    body = range(start, lines.index("}", start))
    first = last = next((number for number in body if text in lines[number]), None)
    if first is None:
        return range(0)
    while (joined := "".join(lines[first:last + 1])).count("(") > joined.count(")"):
        last += 1
    return range(first + 1, last + 2)


def verdict(known, failure, source):
    """"right line", "wrong line", "right function", "wrong function" or "candidates"."""
    origin = failure["origin"]
    if not origin:
        return "candidates"
    if not origin["line"]:
        return "right function" if origin["function"] in known.causes else "wrong function"
    text = known.causes.get(origin["function"])
    is_right = text and origin["line"] in statement_lines(
        source / origin["file"], origin["function"], text)
    return "right line" if is_right else "wrong line"
