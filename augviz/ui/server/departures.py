"""Free what a visitor uploaded once their tab is gone.

Streamlit forgets such a session only when some later one comes or goes, which may be never.
"""

import asyncio
import time

import streamlit as st

from augviz.ui.shared import memory
from augviz.ui.shared.streamlit_internals import close_session, is_connected
from augviz.ui.state.workspace import open_workspaces

_LOOKS = 8


async def watch() -> None:
    """Runs on the server's event loop, which is where sessions may be closed."""
    wait = st.get_option("server.disconnectedSessionTTL")
    gone_since: dict[str, float] = {}
    while True:
        await asyncio.sleep(max(wait / _LOOKS, 0.1))
        now = time.monotonic()
        sessions = {each.session for each in open_workspaces()}
        gone = (name for name in sessions if not is_connected(name))
        gone_since = {name: gone_since.get(name, now) for name in gone}
        # A little early, while Streamlit still knows the session and so drops its files.
        if late := [n for n, since in gone_since.items() if now - since > wait * (1 - 3 / _LOOKS)]:
            for workspace in [each for each in open_workspaces() if each.session in late]:
                close_session(workspace.session)
                workspace.close()
            await asyncio.to_thread(memory.give_back)
