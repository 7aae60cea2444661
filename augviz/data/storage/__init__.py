"""Read the bytes of a file, whether it is on disk, in an archive or in an upload."""
