"""`check` on PyTorch, Albumentations, Kornia, Lightning and Hugging Face."""

from pathlib import Path

from peer_cases import cases_in

failures, test_case = cases_in(Path(__file__).with_name("check_cases"))
