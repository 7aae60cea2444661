"""The checks behind `augviz check`, which look for bugs in what a model really receives.

A check is a function that takes a `CheckContext`. It yields a `Finding` for each fault, and a
sentence for anything that it could not check.

To add a check, put it in the module for its topic (`labels`, `masks`, `colours`, `values` or
`draws`) or in a new module here. Then list it in `CHECKS` in `run.py`, and give any new kind of
finding a title in `TITLES` in `report.py`. Its test cases go in `tests/checks/check_cases/`.
"""
