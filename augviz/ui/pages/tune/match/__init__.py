"""The Match view: how a new camera's photos differ, and how much of that the policy covers."""
