"""The routes by which a policy runs in training: tf.data, a Keras layer and PyTorch's loader."""
