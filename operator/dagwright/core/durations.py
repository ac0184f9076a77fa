"""How a measured time reads, on the pages and in the commands alike."""

from datetime import timedelta

from dagwright.resources.values import format_duration


def duration(seconds: float | None) -> str:
    """As a Dag would write it, with less detail the longer it is. Empty for None."""
    if seconds is None:
        return ""
    step = 0.001 if seconds < 1 else 1 if seconds < 3600 else 60 if seconds < 86400 else 3600
    if 1 <= seconds < 10:
        return f"{seconds:.1f}s"
    return format_duration(timedelta(seconds=round(max(seconds, 0) / step) * step))
