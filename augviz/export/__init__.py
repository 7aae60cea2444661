"""The routes from a policy to training: tf.data, Keras, saved graphs and generated code."""
