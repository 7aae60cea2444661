"""Who is tracing the current graph. TensorFlow tells that only by the names that it gives them."""

from augviz.lazy import tf


def is_traced_by_tf_data() -> bool:
    """Such as by `Dataset.map`, also through a `tf.function` within it."""
    graph = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
    while graph is not None and not getattr(graph, "name", "").startswith("Dataset_"):
        graph = getattr(graph, "outer_graph", None)
    return graph is not None
