"""The routes by which a policy runs in training: tf.data and a Keras layer."""
