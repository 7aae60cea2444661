"""Run an audit in a background thread, which pauses while any grid is being drawn."""

import logging
import threading
import time
import weakref
from dataclasses import dataclass, field

from augviz.debugging.audit.run import Audit
from augviz.errors import OUR_FAULT, DataError, PolicyError
from augviz.interop.augmentations import Augmentation
from augviz.ui.shared import memory
from augviz.ui.shared.activity import ACTIVITY, TIMING_LOCK


@dataclass
class _State:
    stop: threading.Event = field(default_factory=threading.Event)
    error: str = ""


class BackgroundAudit:
    """An audit in its own thread. The thread stops once no tab refers to this object."""

    def __init__(self, audit: Audit, asked: Augmentation, audited: Augmentation) -> None:
        """`asked` is the user's policy. `audited` is the same, or a copy without its mixes."""
        self.audit, self.asked, self.audited, self._state = audit, asked, audited, _State()
        self.started = time.time()
        self._thread = threading.Thread(target=_run, args=(audit, self._state), daemon=True)
        weakref.finalize(self, self._state.stop.set)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        """Whether results may still arrive. After `stop`, the current batch may still finish."""
        return self._thread.is_alive()

    @property
    def error(self) -> str:
        return self._state.error

    def stop(self) -> None:
        self._state.stop.set()
        self._thread.join(1)  # let the current batch finish, unless that is slow


@dataclass
class AuditState:
    """The audit that a tab has started, if any."""

    auditing: BackgroundAudit | None = None


def _run(audit: Audit, state: _State) -> None:
    pieces = audit.run()
    try:
        while not (state.stop.is_set() or audit.is_complete):
            if not ACTIVITY.is_busy:
                with TIMING_LOCK:
                    next(pieces, None)
            # Sleeping lets a measurement in another thread take the timing lock.
            time.sleep(0.1 if ACTIVITY.is_busy else 0.001)
    except (DataError, PolicyError) as error:
        state.error = str(error)
    except Exception:
        logging.getLogger(__name__).exception("An audit failed")
        state.error = OUR_FAULT
    pieces.close()
    memory.release_freed()
