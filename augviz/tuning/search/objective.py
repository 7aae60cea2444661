"""Score a policy by calling the user's own training function, which --objective names."""

import inspect
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from augviz.errors import DataError, shorten
from augviz.policy import Policy
from augviz.runtime.users_code import described, load_function


@dataclass(frozen=True)
class Objective:
    path: Path
    function: str

    @classmethod
    def named(cls, text: str) -> "Objective":
        file, _, function = text.rpartition(":")
        if not (file.endswith(".py") and function):
            raise DataError(f"--objective takes FILE.py:FUNCTION; got {shorten(text)}.")
        objective = cls(Path(file), function)
        _ = objective._run
        return objective

    def __str__(self) -> str:
        return f"{self.path.name}:{self.function}"

    @property
    def identity(self) -> str:
        """The function's name and a digest of its file, which are the same on every machine."""
        text = self.path.read_bytes().replace(b"\r", b"")
        return f"{self.function} {sha256(text).hexdigest()[:12]}"

    @cached_property
    def _run(self) -> Any:
        return load_function(self.path, self.function)

    def __call__(self, policy: Policy, seed: int) -> tuple[float, float | None]:
        """Run the function. Return its validation score, and its test score if it gives one."""
        takes_seed = "seed" in inspect.signature(self._run).parameters
        try:
            with redirect_stdout(sys.stderr):  # keep stdout free for --json
                result = self._run(policy, **({"seed": seed} if takes_seed else {}))
        except (Exception, SystemExit) as error:
            raise DataError(f"The objective {self} failed: {described(error)}") from None
        try:
            scores = result if isinstance(result, Mapping) else {"validation": result}
            test = None if scores.get("test") is None else float(scores["test"])
            return float(scores["validation"]), test
        except (KeyError, TypeError, ValueError):
            raise DataError(
                f"The objective {self} must return a score, or a dict of 'validation' and 'test' "
                f"scores; got {shorten(result)}."
            ) from None
