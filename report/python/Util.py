"""What perf's handler scripts import as Util."""
import errno
import functools
import importlib
from typing import Any, Callable

NSECS_PER_SEC = 10**9
FUTEX_WAIT, FUTEX_WAKE = 0, 1
FUTEX_PRIVATE_FLAG, FUTEX_CLOCK_REALTIME = 128, 256
FUTEX_CMD_MASK = ~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME)


def avg(total: float, n: int) -> float:
    return total / n


def nsecs(secs: int, nsecs: int) -> int:
    return secs * NSECS_PER_SEC + nsecs


def nsecs_secs(nsecs: int) -> float:
    return nsecs / NSECS_PER_SEC


def nsecs_nsecs(nsecs: int) -> int:
    return nsecs % NSECS_PER_SEC


def nsecs_str(nsecs: int) -> str:
    return "%5u.%09u" % divmod(nsecs, NSECS_PER_SEC)


def add_stats(stats: dict[Any, tuple[float, float, float, int]], key: Any, value: float) -> None:
    """Keeps (minimum, maximum, mean, count) for each key."""
    low, high, mean, count = stats.get(key, (value, value, value, 0))
    stats[key] = min(low, value), max(high, value), mean + (value - mean) / (count + 1), count + 1


def clear_term() -> None:
    print("\x1b[H\x1b[2J")


@functools.cache
def _syscall_namer() -> Callable[[int], str]:
    try:
        audit = importlib.import_module("audit")
    except ImportError:
        return str
    machine = audit.audit_detect_machine()
    return lambda number: str(audit.audit_syscall_to_name(number, machine) or number)


def syscall_name(number: int) -> str:
    """Names come from python3-audit; without it, this is the number."""
    return _syscall_namer()(number)


def strerror(number: int) -> str:
    return errno.errorcode.get(abs(number), f"Unknown {number} errno")
