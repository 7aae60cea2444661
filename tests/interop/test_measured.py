"""Translations in both directions, measured against the libraries themselves."""

from pathlib import Path

from peer_cases import cases_in

failures, test_case = cases_in(Path(__file__).with_name("translation_cases"))
