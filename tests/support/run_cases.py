"""Run the named cases in the peers' Python, each in a new folder."""

import json
import sys
import traceback
from contextlib import chdir
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    cases, *others = json.loads(sys.argv[1])
    sys.path[:] = [cases, *sys.path, *others]
    import_module("torch").set_num_threads(1)
    failures = dict.fromkeys(sys.argv[2:], "")
    for name in failures:
        module, case = name.split(".")
        Path(name).mkdir()
        try:
            with chdir(name):
                getattr(import_module(module), f"case_{case}")()
        except BaseException:
            failures[name] = traceback.format_exc()
    Path("failures.json").write_text(json.dumps(failures), "utf-8")
