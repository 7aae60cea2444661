"""One folder for each library that augviz works with, and `registry.py`, which lists them all.

To add a library, make a folder with the modules that it needs, and add one entry to `LIBRARIES` in
`registry.py`. Importing, the list of exports and the running of pipelines all read that entry.

- `importing.py` has the rules that turn the library's transforms, or its settings, into steps.
- `exporting.py` writes a policy as the library's code or settings.
- `running.py` has the `Adapter` that calls one of its pipelines with an image and its labels.

These modules must not import the library itself, which may not be installed. Where they need it,
they take it from `sys.modules`, since the user's code has imported it by then.

A library needs nothing more if its transforms keep their arguments as attributes, and its
containers have a `transforms` list and a usual name such as `Compose` or `OneOf`. The shared code
that reads objects has the special cases for the others: `importing/specs.py` for arguments,
`translating/pipelines.py` for containers, and `introspection/` for loaders, image decoders and
random generators.
"""
