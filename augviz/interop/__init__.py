"""Work with other libraries: translate their pipelines in both directions, or run them unchanged.

- `libraries/` holds what is particular to each library. To add a library, start there.
- `importing/` and `exporting/` hold the tools with which those libraries' translations are built.
- `translating/` turns a whole pipeline or file into a policy, and `measuring/` tests the result.
- `introspection/` looks inside a user's transforms, datasets and loaders.
- `worker/` runs a user's code, usually in a separate process. The rest of augviz sees that code as
  an `OwnPipeline`.
"""
