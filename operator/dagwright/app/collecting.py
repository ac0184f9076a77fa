"""Keeping Python's garbage collector out of start-up, hand-offs and large pages."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def starting_up() -> Iterator[None]:
    """Exempts the objects made in the block from collection, since they last. Later collections are made rarer."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(20_000, 20, 50)
        gc.enable()
