"""How long to wait before asking again for something that is away."""

from collections.abc import Iterator


def pauses(first: float = 0.1, longest: float = 5) -> Iterator[float]:
    """Never ends."""
    while True:
        yield first
        first = min(first * 2, longest)
