"""What the package offers: its public names, and the one file that a new op takes."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from helpers import ROOT, blocks, run_python

import augviz


def test_augviz_exports_what_the_manual_describes_and_no_more():
    manual = "".join(page.read_text(encoding="utf-8") for page in Path(ROOT, "docs").rglob("*.md"))
    for name in augviz.__all__:
        assert re.search(rf"[`.]{name}\b", manual), name
    for name in ("from_dict", "load", "preset", "save", "to_dict"):
        assert callable(getattr(augviz.Policy, name)) and name in manual
    assert dir(augviz) == augviz.__all__


def test_the_manuals_new_op_is_found_everywhere_from_one_file(tmp_path):
    (tmp_path / "hazy.py").write_text(blocks("docs/architecture.md", "python")[0])
    shutil.copy(ROOT / "docs/generate.py", tmp_path)
    program = """
        import hazy, pytest, runpy

        from augviz import Policy, PolicyError
        from augviz.timing import measure as timings
        from augviz.reporting.gallery import gallery_entry
        from augviz.data.sources.opening import samples
        from augviz.ops import OPS
        from augviz.ui.shared.editor.outline import steps_of
        from augviz.export.catalogue import EXPORTS
        from augviz.export.snippets import Context
        from augviz.pipeline.from_policy import PolicyPipeline

        policy = Policy.preset("none", size=[8, 8], steps=[{"op": "lift", "amount": 9}])
        with pytest.raises(PolicyError, match="from 0 to 255"):
            Policy.preset("none", steps=[{"op": "lift", "amount": 300}])
        assert "Added to every level." in "".join(runpy.run_path("generate.py")["policy"]())

        assert steps_of(policy)[0]["controls"][0]["value"] == [9]

        with pytest.raises(PolicyError, match="has nothing like Lift"):
            EXPORTS["torchvision"].program(policy, Context(policy.size))
        pipeline = PolicyPipeline.on(policy, samples())
        assert timings.measure(pipeline, samples(), batch_size=2, rounds=1).rows[-1].name == "lift"
        shown = gallery_entry(OPS["lift"], samples(), 0, samples().photos[0].id)
        assert shown.source.mean() < shown.images[0].mean() < shown.images[2].mean()
        print(*shown.captions)
    """
    assert "lifted by" in run_python(program, tmp_path)


def test_tensorflow_loads_without_a_word():
    program = "import augviz.runtime.environment as e; e.configure_tensorflow(); import tensorflow"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stderr == b""
