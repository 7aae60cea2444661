"""Write augmented copies of a dataset's images as files, with their labels: `augviz write`.

`plan` decides every file's name and draw, `rendering` makes the files' bytes, `run` writes them,
and `manifest` records them so that a run can resume. Each output layout is a class in `layouts`.
"""
