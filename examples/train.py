"""Train a small network on a class folder, with mixup and validation data.

    python examples/train.py DATA [--policy policy.json] [--epochs 30]

DATA holds train/CLASS/ and val/CLASS/ or test/CLASS/, as a folder or a zip.
"""

import argparse

import keras

import augviz

STEPS = [
    {"op": "horizontal_flip", "p": 0.5},
    {"op": "random_crop", "padding": 4},
    {"op": "mixup", "alpha": 0.2},
]


def network(shape, classes):
    layers = [keras.Input(shape)]
    for filters in (32, 64, 128):
        layers += [
            keras.layers.Conv2D(filters, 3, padding="same", activation="relu"),
            keras.layers.MaxPooling2D(),
        ]
    return keras.Sequential([*layers, keras.layers.Flatten(), keras.layers.Dense(classes)])


def held_out(path):
    try:
        return augviz.open_dataset(path, split="val")
    except augviz.DataError:
        return augviz.open_dataset(path, split="test")


def as_pair(batch):
    return batch["images"], batch["labels"]


def main(options):
    keras.utils.set_random_seed(options.seed)
    data = augviz.open_dataset(options.data, split="train")
    document = {"version": 3, "size": [32, 32], "steps": STEPS}
    if options.policy:
        document |= augviz.Policy.load(options.policy).to_dict()
    if not {"normalize", "output_range"} & set(document):
        document["output_range"] = [-1, 1]
    policy = augviz.Policy.from_dict(document | {"num_classes": len(data.class_names)})

    train = augviz.augment_dataset(data, policy, seed=options.seed).map(as_pair)
    validation = augviz.augment_dataset(held_out(options.data), policy).map(as_pair)

    model = network(train.element_spec[0].shape[1:], len(data.class_names))
    model.compile(
        "adam", keras.losses.CategoricalCrossentropy(from_logits=True), metrics=["accuracy"]
    )
    # The pipeline shuffles, and each of fit's passes over it is the next epoch.
    model.fit(
        train, validation_data=validation.cache(), epochs=options.epochs, shuffle=False, verbose=2
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="A folder or a zip with train/ and val/ or test/.")
    parser.add_argument("--policy", help="A policy file. Default: flip, shift and mixup at 32×32.")
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=7)
    try:
        main(parser.parse_args())
    except (augviz.DataError, augviz.PolicyError) as error:
        parser.error(str(error))
