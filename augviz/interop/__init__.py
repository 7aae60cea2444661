"""Run a user's own pipeline as it is: Albumentations, torchvision, Keras layers or a function.

Their code is loaded in a worker, by `guest`. The rest of augviz sees an `OwnPipeline`.
"""
