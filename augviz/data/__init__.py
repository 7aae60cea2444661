"""Image files and folders. Nothing here knows of ops, and only TFRecords load TensorFlow."""
