"""Everything that is particular to another library, in one folder for each.

A folder has up to three modules, and `registry.py` lists them:

- `importing.py` has the rules that turn the library's transforms into steps of a policy.
- `exporting.py` writes a policy as the library's code.
- `running.py` calls one of its pipelines as it is, with an image and its labels.
"""
