"""Image files and folders. Nothing here knows of ops or imports TensorFlow."""
