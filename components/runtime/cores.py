"""How many cores this process may use."""

from joblib import cpu_count


def usable_cores() -> int:
    """Physical cores, within the process's affinity and its container's quota."""
    return int(cpu_count(only_physical_cores=True))
