"""An audit that runs beside the app, and stands aside for anything that someone is waiting on."""

import logging
import threading
import time
import weakref
from dataclasses import dataclass, field

from augviz.debugging.audit.run import Audit
from augviz.errors import OUR_FAULT, DataError, PolicyError
from augviz.interop.subjects import Subject
from augviz.ui.shared import memory
from augviz.ui.shared.activity import ACTIVITY, STOPWATCH


@dataclass
class _State:
    stop: threading.Event = field(default_factory=threading.Event)
    error: str = ""


class Auditing:
    """It stops when no tab holds it any more."""

    def __init__(self, audit: Audit, asked: Subject, audited: Subject) -> None:
        """The policy that is audited may be the one that was asked for, without its mixes."""
        self.audit, self.asked, self.audited, self._state = audit, asked, audited, _State()
        self.started = time.time()
        self._thread = threading.Thread(target=_run, args=(audit, self._state), daemon=True)
        weakref.finalize(self, self._state.stop.set)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        """Also after `stop`, while the batch in hand may still add to the results."""
        return self._thread.is_alive()

    @property
    def error(self) -> str:
        return self._state.error

    def stop(self) -> None:
        self._state.stop.set()
        self._thread.join(1)  # for the batch in hand, unless that is slow


@dataclass
class AuditState:
    auditing: Auditing | None = None


def _run(audit: Audit, state: _State) -> None:
    pieces = audit.run()
    try:
        while not (state.stop.is_set() or audit.is_complete):
            if not ACTIVITY.is_busy:
                with STOPWATCH:
                    next(pieces, None)
            time.sleep(0.1 if ACTIVITY.is_busy else 0.001)  # lets a measurement take the stopwatch
    except (DataError, PolicyError) as error:
        state.error = str(error)
    except Exception:
        logging.getLogger(__name__).exception("An audit failed")
        state.error = OUR_FAULT
    pieces.close()
    memory.give_back()
