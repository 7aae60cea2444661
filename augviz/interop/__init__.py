"""Work with other libraries: translate their pipelines both ways, or run them as they are.

To add a library, start in `libraries/`. A user's own code runs in a separate process, `worker/`,
and the rest of augviz sees it as an `OwnPipeline`.
"""
