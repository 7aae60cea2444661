"""Run every benchmark whose figures are in docs/performance.md, one after the other.

Give it a second labelled dataset, such as CIFAR-10 in class folders, to fine-tune on that one too.
"""

import subprocess
import sys
import time
from pathlib import Path

COMMANDS = [
    "core.py scaling workloads detection whole memory",
    "core.py recipes --recipes 100 160 --seconds 0.2",
    "feeds.py --rounds 3",
    "write.py",
    "routes.py",
    "audit.py",
    "flow.py",
    "app.py",
    "edits.py",
    "datasets.py growth",
    "match.py speed",
    "known_answers.py --three-ops --minutes 0",
]
ON_EACH_DATASET = ["match.py recovery accuracy", "ranking.py"]

if __name__ == "__main__":
    commands = [each.split() for each in COMMANDS + ON_EACH_DATASET]
    commands += [[*c.split(), "--data", path] for path in sys.argv[1:] for c in ON_EACH_DATASET]
    for script, *arguments in commands:
        print(f"\n## {script} {' '.join(arguments)}", flush=True)
        started = time.monotonic()
        subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
        print(f"It took {time.monotonic() - started:.0f} s.", flush=True)
