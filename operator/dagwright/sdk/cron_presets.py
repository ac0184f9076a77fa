"""The names that stand for cron lines, such as `@daily`. The scheduler and the compiler both read them."""

PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def expand_preset(line: str) -> str:
    """The cron line that a preset stands for. Any other line is returned as it is."""
    return PRESETS.get(line.lower(), line)
