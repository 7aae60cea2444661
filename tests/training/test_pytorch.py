"""`TorchDataset`, `Transform` and the examples for PyTorch."""

from pathlib import Path

from peer_cases import cases_in

failures, test_case = cases_in(Path(__file__).with_name("torch_cases"))
