"""Encrypts, in the background, what an earlier release stored in the clear."""

import asyncio
import logging

from dagwright.core.failures import FatalError
from dagwright.core.pauses import pauses
from dagwright.engine.background import Background
from dagwright.engine.journal import Journal
from dagwright.store.clear_rows import ClearRows, has_clear_rows
from dagwright.store.database import UNAVAILABLE

# Commits share a thread with this work, and get at least three quarters of its time.
_PAUSE_PER_SECOND_OF_WORK = 3
_LONGEST_RETRY = 60

log = logging.getLogger(__name__)


async def encrypt_clear_rows(journal: Journal, background: Background) -> None:
    if not await journal.call(has_clear_rows):
        return
    log.info("Encrypting the logs, params and messages of the earlier release")
    work, delays = ClearRows(), pauses(1, _LONGEST_RETRY)
    while True:
        began = background.now()
        try:
            # Not `call`: on a full disk, that would show the whole operator as waiting for the database.
            if not await journal.call_now(work.step):
                break
        except FatalError:
            raise
        except UNAVAILABLE as error:
            log.warning("Encrypting old rows waits for the database: %s", getattr(error, "orig", error))
            await asyncio.sleep(next(delays))
        except Exception:
            log.exception("Could not encrypt old rows. The next start tries again")
            return
        else:
            await asyncio.sleep((background.now() - began) * _PAUSE_PER_SECOND_OF_WORK)
    log.info("All stored logs, params and messages are encrypted")
