"""What the doctor checks, and says of a driver with which TensorFlow still sees no GPU."""

from types import SimpleNamespace

import pytest
import tensorflow as tf

from augviz.timing import devices


def test_an_op_is_checked_against_the_numba_back_end(augviz_command, monkeypatch):
    status, out, _ = augviz_command("doctor", "--rehearse", "--op", "invert")
    assert status == 0 and "identical" in out and "1 of 1 ops agree" in out
    monkeypatch.setattr("augviz.cli.doctor.difference", lambda *_: 9)
    status, out, _ = augviz_command("doctor", "--rehearse", "--op", "invert")
    assert status == 1 and "FAILED  off by up to 9" in out


@pytest.mark.parametrize(
    ("installed", "advice"),
    [
        (["nvidia-cudnn-cu13"], "missing: nvidia-cudnn-cu12 and 1 more. Install"),
        (["nvidia-cudnn-cu12"], "missing: nvidia-cuda-nvcc-cu12. Install"),
        (["nvidia_cudnn_cu12", "nvidia-cuda-nvcc-cu12"], "shows CUDA 12 or newer"),
    ],
)
def test_pytorchs_libraries_are_not_taken_for_tensorflows(monkeypatch, installed, advice):
    needed = ["numpy", 'nvidia-cudnn-cu12>=9; extra == "and-cuda"', "nvidia-cuda-nvcc-cu12<13"]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(devices.platform, "system", lambda: "Linux")
    monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: True)
    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    monkeypatch.setattr(devices, "requires", lambda _: needed)
    found = [SimpleNamespace(name=name) for name in installed]
    monkeypatch.setattr(devices, "distributions", lambda: found)
    assert advice in devices.why_no_gpu()
