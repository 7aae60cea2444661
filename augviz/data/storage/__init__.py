"""Read the bytes of a file, whether it lies on disk, in an archive or in an upload."""
