"""What a user's script loads and compiles, in a process of its own."""

import os

import pytest
from helpers import ROOT, run_python

from augviz.engine import precompile


def test_after_installing_nothing_compiles_and_tensorflow_stays_away(tmp_path):
    precompile.compile_all()
    program = f"""
        import sys
        import numpy as np
        from numba.core import event

        import augviz
        from augviz.ops import OPS
        from augviz.policy.examples import usual
        from augviz.policy.presets import PRESETS

        alone = [[usual(op)] for op in OPS.values()]
        rng = np.random.default_rng(0)
        policies = [augviz.Policy.preset(name, num_classes=2) for name in PRESETS]
        for sizing in ({{}}, {{"size": [200, 210]}}):
            policies += [augviz.Policy.preset("none", steps=s, **sizing) for s in alone]
        with event.install_recorder("numba:run_pass") as passes:
            for policy in (each for each in policies if not each.paired_steps):
                for size in rng.integers(190, 250, (2, 2)):
                    images = rng.integers(0, 256, (2, *size, 3), np.uint8)
                    for given in (images, images, images / np.float32(255)):
                        augviz.apply(policy, given)
            data = augviz.open_dataset({str(ROOT / "sample_images")!r})
            augviz.explain(policies[1], [images[0]], 0), data[0]
        print({{each.data["qualname"] for _, each in passes.buffer}}, "tensorflow" in sys.modules)
    """
    assert run_python(program, tmp_path) == "set() False\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_a_child_that_is_forked_while_a_thread_augments_can_augment(tmp_path):
    program = """
        import os, signal, threading, time
        import numpy as np
        import augviz

        def work(side):
            augviz.apply(augviz.Policy.preset("randaugment", size=[side, side]), images)

        def keep_working():
            for side in range(20, 10**6):
                work(side), work(side)

        images = np.zeros((4, 50, 50, 3), np.uint8)
        work(9)
        threading.Thread(target=keep_working, daemon=True).start()
        for _ in range(20):
            time.sleep(0.003)  # waits for nothing: each fork should catch the thread elsewhere
            if not (child := os.fork()):
                signal.alarm(60), work(11), os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        print("all ended", flush=True), os._exit(0)
    """
    assert run_python(program, tmp_path) == "all ended\n"
