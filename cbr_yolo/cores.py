"""How many cores this process may use."""

import os


def core_count() -> int:
    """Respect a scheduler's or container's choice of cores, where the system reports one."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
