"""Probe and search on tasks whose answer is known, of 1,000 photos of 224 pixels each.

The classes are told apart by direction, by colour, or by a texture that vanishes at 32 pixels.
The probe is timed. The backbone is downloaded if it is not at hand.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from known_tasks import HARMED_BY, POLICY, task

BACKBONE = "timm/resnet18.a1_in1k"


def augviz(*arguments):
    """Its result, and the seconds to its first finding and to its end."""
    command = [
        sys.executable,
        "-m",
        "augviz",
        *map(str, arguments),
        "--backbone",
        BACKBONE,
        "--json",
    ]
    started, first = time.perf_counter(), 0
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr:
                first = first or (" keeps " in line and time.perf_counter() - started)
        output.seek(0)
        return json.load(output), first, time.perf_counter() - started


def probe(name, data, *ops):
    found, first, whole = augviz("probe", data, *(f"--op={op}" for op in ops))
    print(
        f"{name}: accuracy {found['accuracy']:.0%}; first finding {first:.0f} s, all {whole:.0f} s"
    )
    print(f"  harmful: {', '.join(found['harmful'])}")
    for op in HARMED_BY.values():
        last = found["cells"][op][-1]
        print(f"  {op} keeps {last['kept'][0]:.0%}: {last['verdict']}")


def search(name, data, minutes):
    (policy := data.with_suffix(".json")).write_text(json.dumps(POLICY))
    files = "--policy", policy, "--storage", f"sqlite:///{data}.db", "-o", policy.with_stem("tuned")
    found, *_ = augviz("tune", data, "--minutes", minutes, *files)
    steps = [step["op"] for step in json.loads(files[-1].read_text())["steps"]]
    print(f"{name}: {found['trainings']} trainings, which gave {steps}. {found['verdict']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=[*HARMED_BY, "shuffled"])
    parser.add_argument("--minutes", type=float, default=10, help="Of a search. 0 leaves it out")
    parser.add_argument("--three-ops", action="store_true", help="Probe only those in question")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in given.tasks:
            data = task(Path(folder, name), name, 1000, 224)
            if name in HARMED_BY:
                probe(name, data, *HARMED_BY.values() if given.three_ops else ())
            if given.minutes:
                search(name, data, given.minutes)
