"""`apply` on the three workloads, side by side with another checkout of augviz."""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from rounds import HERE, compare, rate
from workloads import MAIN, STEPS, photos


def serve():
    from augviz.runtime.environment import configure_tensorflow

    configure_tensorflow()
    import augviz

    for line in sys.stdin:
        name, side, rows, seconds = json.loads(line)
        policy, images = augviz.Policy.preset("none", steps=STEPS[name]), photos(side, rows)
        run = partial(augviz.apply, policy, images)
        print(rate(run, rows, seconds), flush=True)


def ask(worker, *order):
    print(json.dumps(order), file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main(options):
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-c", "import against; against.serve()"],
                    cwd=HERE,
                    env=os.environ | {"PYTHONPATH": str(root.resolve())},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            for name, root in (("the other", options.checkout), ("this one", HERE.parent))
        }
        for workload in options.workloads:
            order = workload, options.side, options.batch_size
            contenders = {name: partial(ask, worker, *order) for name, worker in workers.items()}
            compare(workload, contenders, options.rounds, 0.5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--workloads", nargs="+", default=MAIN)
    parser.add_argument("--side", type=int, default=224)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=11)
    main(parser.parse_args())
