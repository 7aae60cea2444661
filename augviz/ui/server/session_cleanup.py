"""Close the sessions of closed tabs, to free the memory that their uploads take.

Streamlit drops such a session only when another one starts or ends, which may never happen.
"""

import asyncio
import time

import streamlit as st

from augviz.ui.shared import memory
from augviz.ui.shared.streamlit_internals import close_session, is_connected
from augviz.ui.state.workspace import open_workspaces

_CHECKS_PER_TTL = 8


async def watch() -> None:
    """Close expired sessions for as long as the server runs.

    This must run on the server's event loop, since Streamlit closes sessions only there.
    """
    wait = st.get_option("server.disconnectedSessionTTL")
    gone_since: dict[str, float] = {}
    while True:
        await asyncio.sleep(max(wait / _CHECKS_PER_TTL, 0.1))
        now = time.monotonic()
        sessions = {each.session for each in open_workspaces()}
        gone = (name for name in sessions if not is_connected(name))
        gone_since = {name: gone_since.get(name, now) for name in gone}
        # Close them a little before Streamlit forgets them, so that it still frees their files.
        if late := [
            n for n, since in gone_since.items() if now - since > wait * (1 - 3 / _CHECKS_PER_TTL)
        ]:
            for workspace in [each for each in open_workspaces() if each.session in late]:
                close_session(workspace.session)
                workspace.close()
            await asyncio.to_thread(memory.release_freed)
