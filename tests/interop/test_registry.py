"""One entry in the registry is enough to add a library."""

import subprocess
import sys

from augviz import Policy
from augviz.interop.libraries.registry import LIBRARIES, LibraryEntry, SettingsFile
from augviz.interop.libraries.ultralytics.importing import to_policy


def test_a_new_entry_translates_its_transforms(monkeypatch):
    class Spin:
        __module__ = "newlibrary.transforms"

        def __init__(self):
            self.limit, self.p = 20, 0.25

    rules = {"Spin": lambda fragment, limit: fragment.step("rotate", degrees=[-limit, limit])}
    monkeypatch.setitem(LIBRARIES, "newlibrary", LibraryEntry("New library", rules))

    steps = Policy.from_pipeline([Spin()]).to_dict()["steps"]

    assert steps == [{"op": "rotate", "p": 0.25, "degrees": [-20, 20]}]


def test_a_new_entry_recognises_its_settings_file(monkeypatch, tmp_path):
    settings = SettingsFile({"side"}, lambda given: to_policy({"imgsz": given["side"]}))
    monkeypatch.setitem(LIBRARIES, "trainer", LibraryEntry("Trainer", settings_file=settings))
    (tmp_path / "args.yaml").write_text("side: 96")

    assert Policy.from_pipeline(tmp_path / "args.yaml").size == (96, 96)


def test_translating_loads_none_of_the_libraries(tmp_path):
    (tmp_path / "args.yaml").write_text("fliplr: 0.5")
    program = (
        "import sys, augviz; augviz.Policy.from_pipeline(sys.argv[1]); "
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    command = [sys.executable, "-c", program, tmp_path / "args.yaml"]

    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert set(loaded) & {"tensorflow", *LIBRARIES} == {"augviz"}
