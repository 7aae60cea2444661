"""Find, recognise and read image datasets.

Opening a dataset passes through these subpackages, roughly in this order:

- `sources` turns a path, an upload or the built-in samples into a `Collection`.
- `storage` reads the bytes of a file, whether it is on disk, in an archive or in an upload.
- `scanning` lists the files, and sorts them by kind and by split.
- `recognition` tells masks from photos, and tries each layout until one fits.
- `layouts` has one reader for each way of storing a dataset, such as COCO, YOLO or class folders.
- `metadata` holds what a reader returns: the index of photos, class names and a log of the files.
- `decoding` turns image and flow files into arrays.
- `annotations` decodes and converts masks, boxes and outlines.
- `loading` loads samples for previews and training, and caches them.

To support a new layout, add a module to `layouts` with a function `read(tree)` that returns an
`Index`, and list it in `LAYOUTS` in `layouts/__init__.py`. `layouts/dota.py` is a short example.
Layouts that `augviz write` produces are in `augviz.writing.layouts`.

At the top level, `dataset` has the public `open_dataset`, `collection` has the opened dataset that
the rest of augviz works with, and `samples` has the type of one image with its labels.

Nothing in this package knows about ops, and only the TFRecord reader imports TensorFlow.
"""
