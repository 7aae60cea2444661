"""Time `augviz probe` on a labelled dataset, and see what `augviz tune` finds in its budget."""

import argparse
import json
import subprocess
import sys
import tempfile
import time


def timed(*arguments: str) -> tuple[dict, float]:
    started = time.perf_counter()
    command = [sys.executable, "-m", "augviz", *arguments, "--json"]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(output), time.perf_counter() - started


def probe(data: str) -> None:
    found, seconds = timed("probe", data)
    print(f"Probe: {seconds:.0f} s, clean accuracy {found['accuracy']:.1%}")
    for name in ("horizontal_flip", "vertical_flip", "invert"):
        print(f"  {name} keeps {found['ops'][name][-1]:.0%}: {found['cells'][name][-1]['verdict']}")


def search(data: str, minutes: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = "--storage", f"sqlite:///{folder}/studies", "-o", f"{folder}/policy.json"
        found, seconds = timed("tune", data, "--minutes", minutes, *files)
    pruned = sum(entry["is_pruned"] for entry in found["entries"])
    print(f"Search: {seconds / 60:.1f} min, {found['trainings']} trainings, {pruned} pruned")
    print(f"  augmenting, with its compiling: {found['augmenting_share']:.1%} of their time")
    print(f"  deviation between seeds: {100 * (found['seed_deviation'] or 0):.1f} points")
    for entry in found["entries"]:
        if test := entry["test"]:
            figures = "{mean:.1%} ({low:.1%} to {high:.1%})".format(**test)
            print(f"  {entry['name']}: {figures}, {len(test['seeds'])} seeds. {entry['words']}")
    print(f"  {found['verdict']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--minutes", default="20", help="0 leaves the search out")
    given = parser.parse_args()
    probe(given.data)
    if float(given.minutes):
        search(given.data, given.minutes)
