"""The common fields that a handler is not passed. `context` is its second argument."""
Context = tuple[int, int, int]


def common_pc(context: Context) -> int:
    return context[0]


def common_flags(context: Context) -> int:
    return context[1]


def common_lock_depth(context: Context) -> int:
    """Only kernels before 2.6.39 have it."""
    return context[2]


__all__ = ["common_pc", "common_flags", "common_lock_depth"]
