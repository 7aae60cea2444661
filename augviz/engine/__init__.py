"""The engine, which runs a policy on a batch. The same code serves both back ends.

`apply.py` checks the batch, `plan.py` works out how the policy's steps are grouped for it, and
`draws.py` draws every random parameter. `run.py` then has `render.py` make the pixels, and has
`labels/` move the labels by the same draws.

These words are used throughout the package:

- A *row* is one sample of a batch. A *partner* is an earlier row that is mixed into it.
- A *draw* is the set of random parameters that one step chose for each row.
- A step's *canvas* is the rectangle of pixels that it works on.
- The *fused resize* applies a run of flips, rotations and crops to the original photo, in the same
  pass that brings the photo to size. Those are the *fused steps*. The size that results is the
  *working size*, at which all later steps run.
- A *layer* is an array with a value for each pixel, such as the images or their masks.
- A *table* is the list of ops that a step such as RandAugment chooses from. The step makes one
  choice for each of its *slots*.
- A *frame* is one of the two images of an optical flow pair, A or B.
"""
