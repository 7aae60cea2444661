"""Choose a seed for `AugmentLayer` or `augment_dataset` when the user gives none."""

import secrets
from hashlib import sha256
from itertools import count
from typing import Any

from augviz.engine.inputs import read_integer
from augviz.runtime.lazy import tf

_MADE = count()


def seed_or_fresh(given: Any) -> Any:
    """The given seed, or a new one each time. A new seed has 53 bits, so JavaScript can hold it."""
    if given is not None:
        return tf.convert_to_tensor(read_integer(given, "seed"))
    with tf.init_scope():
        is_seeded = (seeds := tf.compat.v1.get_seed(None))[0] is not None
    cluster = tf.distribute.cluster_resolver.TFConfigClusterResolver().cluster_spec()
    if not is_seeded:
        # Each worker builds its own dataset, and all must shuffle alike to split it between them.
        seeds = (sorted(cluster.as_dict().items()), next(_MADE)) if cluster else secrets.token_hex()
    digest = int.from_bytes(sha256(repr(seeds).encode()).digest()[:8], "big")
    return tf.constant(digest >> 11, tf.int64)
