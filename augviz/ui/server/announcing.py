"""Print the app's address and open the browser, without revealing the token to other accounts."""

import html
import os
import platform
import stat
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import streamlit as st

from augviz.ui.server import socket_owner
from augviz.ui.server.origin_guard import is_on_loopback
from augviz.ui.server.sign_in import TOKEN
from augviz.ui.shared.streamlit_internals import allow_host

_EVERY_INTERFACE = ("0.0.0.0", "::")


@contextmanager
def announced() -> Iterator[None]:
    """Print the address and open the browser. The server runs inside this context."""
    address, base = st.get_option("server.address"), st.get_option("server.baseUrlPath")
    host = "localhost" if not address or address in _EVERY_INTERFACE else address
    allow_host(host)
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    authority = f"{f'[{host}]' if ':' in host else host}:{st.get_option('server.port')}"
    url = f"{scheme}://{authority}/{base.strip('/')}"
    with_token = f"{url}?{urlencode({'token': TOKEN})}"
    # Under WSL the browser runs in Windows, and connects through a relay that root owns.
    is_wsl = "microsoft" in platform.release().lower()
    knows_owner = is_on_loopback() and socket_owner.is_known() and not is_wsl

    shown = url if knows_owner or not _keep_output_private() else with_token
    print(f"augviz is running at {shown} (Ctrl+C stops it)", flush=True)
    if shown == url:
        print(_about_token(knows_owner), flush=True)
    if host == "localhost" and not is_on_loopback():
        print("From another machine, put this one's name in place of localhost.", flush=True)
    with ExitStack() as stack:
        if not st.get_option("server.headless"):
            with suppress(OSError):  # the user can still open the printed address
                opened = url if knows_owner else stack.enter_context(_forwarding_to(with_token))
                threading.Thread(target=webbrowser.open, args=(opened,), daemon=True).start()
        yield


def _about_token(knows_owner: bool) -> str:
    who = "Other accounts on this machine need" if knows_owner else "It needs"
    if os.environ.get("AUGVIZ_TOKEN", "").strip():
        return f"{who} the token that AUGVIZ_TOKEN holds."
    if sys.stdout.isatty():
        return f"{who} this token: {TOKEN}"
    return f"{who} a token, which is kept out of this log. To choose one, set AUGVIZ_TOKEN."


def _keep_output_private() -> bool:
    """If stdout is a file, make it unreadable to other accounts. Return False if that fails."""
    try:
        status = os.fstat(sys.stdout.fileno())
    except (OSError, ValueError):  # stdout is not a real file, as in a notebook
        return True
    if sys.platform != "win32" and stat.S_ISREG(status.st_mode) and status.st_mode & 0o077:
        try:
            os.fchmod(sys.stdout.fileno(), status.st_mode & 0o700)
        except OSError:
            return False
    return True


@contextmanager
def _forwarding_to(url: str) -> Iterator[str]:
    """Yield the address of a private file that redirects to `url`.

    `url` holds the token, so it cannot be a browser's command-line argument, which every account
    can see.
    """
    with TemporaryDirectory(prefix="augviz-") as folder:
        page, escaped = Path(folder, "open.html"), html.escape(url)
        page.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0; url={escaped}">'
            f'<title>augviz</title><a href="{escaped}">Open augviz</a>',
            encoding="utf-8",
        )
        yield page.as_uri()
