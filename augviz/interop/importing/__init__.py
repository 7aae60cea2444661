"""The tools with which each library's `importing.py` builds a policy.

A *rule* is a function that translates one class of transform. It receives the transform's arguments
by name, and takes only those that it needs. It may also take these three parameters:

- `fragment`, the `Fragment` to which it adds its steps and its notes on what differs.
- `draft`, the `Draft` of the whole policy so far, which knows the image's size and value scale.
- `given`, a dict of all the transform's arguments.

A rule raises `Untranslatable` if no step can do what the transform does.
"""
