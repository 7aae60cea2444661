"""Keep a database's password out of the process list, which every account can read."""

import os
import re
import sys

_HAS_PASSWORD = re.compile(r"://[^/@]*:.*@|[?&]\w*password=")
_OPTION = "--storage"


def hide_password(arguments: list[str]) -> None:
    """If `--storage` holds one, start this program afresh with that address in its environment."""
    count = len(arguments)
    # Windows shows no other account's arguments. Nor are those shown that a caller made up.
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
