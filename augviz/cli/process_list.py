"""Keep a database's password out of the process list, which every account can read."""

import os
import re
import sys

_HAS_PASSWORD = re.compile(r"://[^/@]*:.*@|[?&]\w*password=")
_OPTION = "--storage"


def hide_password(arguments: list[str]) -> None:
    """If `--storage` holds a password, restart with that address in the environment instead."""
    count = len(arguments)
    # Windows hides a process's arguments from other accounts, and arguments that a caller passed in
    # from Python are not in the process list.
    if os.name != "posix" or not count or sys.orig_argv[-count:] != arguments:
        return
    kept, addresses, rest = [], [], iter(arguments)
    for argument in rest:
        option, has_value, value = argument.partition("=")
        if option == _OPTION:
            addresses.append(value if has_value else next(rest, ""))
        else:
            kept.append(argument)
    if any(map(_HAS_PASSWORD.search, addresses)):
        command = [sys.executable, *sys.orig_argv[1:-count], *kept]
        os.execve(sys.executable, command, os.environ | {"AUGVIZ_STORAGE": addresses[-1]})
