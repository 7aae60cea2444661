"""Identify each visitor, so that they see only their own saved work.

The server's owner is one person, and every other browser is identified by a cookie.
"""

import re
import secrets
from hashlib import sha256

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from augviz.ui.server.cookies import setting_cookie
from augviz.ui.server.sign_in import may_be_owner
from augviz.ui.state.work_folder import OWNER, WorkFolder

_COOKIE, _HEADER = "augviz-visitor", "x-augviz-person"
_COOKIE_SECONDS = 400 * 24 * 3600
"""The cookie's lifetime, which is the longest that browsers allow. Each visit renews it."""


class Visitors:
    """Middleware that puts the visitor's id in a header, replacing any that the client sent."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        visit = HTTPConnection(scope)
        is_page = "text/html" in visit.headers.get("accept", "")
        if scope["type"] == "http" and not is_page:
            return await self.app(scope, receive, send)
        secret = visit.cookies.get(_COOKIE, "")
        secret = secret if re.fullmatch("[0-9a-f]{48}", secret) else secrets.token_hex(24)
        is_owner = may_be_owner(visit)
        person = OWNER if is_owner else sha256(secret.encode()).hexdigest()[:32]
        MutableHeaders(scope=scope)[_HEADER] = person
        if not is_owner:
            send = setting_cookie(scope, send, f"{_COOKIE}={secret}; Max-Age={_COOKIE_SECONDS}")
        return await self.app(scope, receive, send)


def work_folder() -> WorkFolder | None:
    """Return the folder of saved work for the visitor of the current script run."""
    person = st.context.headers.get(_HEADER)
    return WorkFolder(person) if person else None
