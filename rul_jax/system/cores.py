"""The processor cores that this process may use."""

import functools


@functools.cache
def count() -> int:
    """Allow for the process's affinity and for a container's quota."""
    from joblib import cpu_count  # It imports NumPy, which `--help` does not need.

    return cpu_count()
