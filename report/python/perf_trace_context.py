"""The common fields that a handler is not passed. `context` is its second argument."""
Context = dict[str, int]


def common_pc(context: Context) -> int:
    return context.get("common_preempt_count", 0)


def common_flags(context: Context) -> int:
    return context.get("common_flags", 0)


def common_lock_depth(context: Context) -> int:
    """Only kernels before 2.6.39 have it."""
    return context.get("common_lock_depth", 0)


__all__ = ["common_pc", "common_flags", "common_lock_depth"]
