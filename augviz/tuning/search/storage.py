"""The database that holds searches: an SQLite file or PostgreSQL.

An address may contain a password, so no message ever repeats it.
"""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import optuna
import platformdirs
from optuna.exceptions import ExperimentalWarning, StorageInternalError
from sqlalchemy import URL, make_url
from sqlalchemy.exc import IntegrityError, OperationalError, ProgrammingError, SQLAlchemyError

from augviz.errors import DataError

_HEARTBEAT_SECONDS, _PRESUMED_DEAD_SECONDS = 3, 20
_FAILURES = SQLAlchemyError, StorageInternalError
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "sqlite": "sqlite",
}
_FORMS = (
    "--storage must look like postgresql://user:password@host/database or sqlite:///file. "
    "Write an @ in a password as %40."
)


class _Database(optuna.storages.RDBStorage):
    def record_heartbeat(self, trial_id: int) -> None:
        # This runs on a background thread. The search itself will meet and report the same error.
        with suppress(*_FAILURES):
            super().record_heartbeat(trial_id)


class Storage:
    def __init__(self, address: str | None) -> None:
        usual = platformdirs.user_data_path("augviz", appauthor=False) / "studies.sqlite3"
        self._url = _checked(address) if address else URL.create("sqlite", database=str(usual))
        self._file = Path(self._url.database or "") if self._url.drivername == "sqlite" else None

    def __repr__(self) -> str:
        return str(self._file or f"{self._url.database} on {self._url.host or 'this machine'}")

    @property
    def may_exist(self) -> bool:
        return self._file is None or self._file.exists()

    @property
    def file_number(self) -> int:
        """The file's inode, which reveals a file that was replaced. It is 0 if there is no file."""
        return self._file.stat().st_ino if self._file and self._file.exists() else 0

    def opened(self) -> "Storage":
        """Connect now, so that a wrong address is refused before any work is done."""
        _ = self.database
        return self

    @cached_property
    def database(self) -> optuna.storages.RDBStorage:
        optuna.logging.set_verbosity(optuna.logging.CRITICAL)
        with self.explaining():
            if self._file:
                # The file holds trained weights, which other accounts must not read.
                self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
                self._file.touch(0o600)
            for _ in range(3):  # workers that start together race to create the tables
                try:
                    return self._connect()
                except (IntegrityError, OperationalError, ProgrammingError) as error:
                    if not any(word in str(error) for word in ("exists", "UNIQUE", "unique")):
                        raise
                    time.sleep(1)
            return self._connect()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        warnings.filterwarnings("ignore", category=ExperimentalWarning)
        try:
            yield
        except (*_FAILURES, OSError) as error:
            cause = error.__cause__ if isinstance(error, StorageInternalError) else error
            words = str(getattr(cause, "orig", cause)).strip().partition("\n")[0].rstrip(".")
            for secret in (self._url.password, *self._url.normalized_query.get("password", ())):
                words = words.replace(secret, "***") if secret else words
            raise DataError(f"Cannot use the studies in {self}: {words}.") from None

    def _connect(self) -> optuna.storages.RDBStorage:
        patience = {"timeout": 30} if self._file else {"connect_timeout": 10}
        return _Database(
            self._url.render_as_string(hide_password=False),
            {"connect_args": patience, "pool_pre_ping": True},
            heartbeat_interval=_HEARTBEAT_SECONDS,
            grace_period=_PRESUMED_DEAD_SECONDS,
        )


def _checked(address: str) -> URL:
    try:
        url = make_url(address)
    except (SQLAlchemyError, ValueError):
        raise DataError(_FORMS) from None
    driver = _DRIVERS.get(url.get_backend_name())
    # With a second @, part of the password would be parsed as the host, and shown in errors.
    if not driver or url.database in (None, "", ":memory:") or address.count("@") > 1:
        raise DataError(_FORMS)
    return url.set(drivername=driver)
