"""Find out why outputs look wrong.

`case`, `filmstrip` and `blame` follow one sample step by step. `audit` counts the spoilt outputs
over a whole dataset, by the `flags` and their `measures`. `checks` looks for bugs in a pipeline.
"""
