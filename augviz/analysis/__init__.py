"""Plain results about a policy, for the app and the command line to show."""
