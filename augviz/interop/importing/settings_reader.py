"""Translate a trainer's flat settings, such as an `args.yaml`, one key at a time."""

from typing import Any

from augviz.interop.importing.draft import Draft, Translation, Untranslatable
from augviz.interop.importing.shared_rules import sometimes
from augviz.ops.registry import Values


class SettingsReader:
    """Builds a `Draft` from settings. `reader[key]` is 0 for a key that is absent or None."""

    def __init__(self, source: str, given: Values) -> None:
        self.draft, self._given = Draft(source), given

    def __getitem__(self, key: str) -> Any:
        return self._given.get(key) or 0

    def get(self, key: str) -> Any:
        """Return a value or None, for a key where 0 and absent mean different things."""
        return self._given.get(key)

    def chance(self, key: str, op: str, note: str = "", **values: Any) -> None:
        """Translate a key that holds the probability of one op."""
        if self[key]:
            with self.draft.fragment(key) as fragment:
                sometimes([fragment.step(op, **values)], self[key] + 0)
                fragment.differs(note, note)

    def remark(self, key: str, note: str) -> None:
        """If the key is set, report it as "near" with this note. It adds no step."""
        if self[key]:
            with self.draft.fragment(key) as fragment:
                fragment.differs(note)

    def refuse(self, key: str, why: str) -> None:
        """If the key is set, report that it has no counterpart."""
        if self[key]:
            with self.draft.fragment(key):
                raise Untranslatable(why)

    def finished(self) -> Translation:
        return self.draft.finished(
            [step for fragment in self.draft.fragments for step in fragment.steps]
        )
