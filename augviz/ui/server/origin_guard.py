"""Refuse requests that another website makes through a visitor's browser."""

from fnmatch import fnmatchcase
from ipaddress import ip_address
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose


class OriginGuard:
    """Middleware that refuses requests from other websites.

    It refuses a foreign Origin header. On loopback it also refuses a foreign Host header, which is
    a sign of DNS rebinding. Streamlit checks origins too, but looks up this machine's public
    address to do it.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_allowed(Headers(scope=scope)):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose(1008)(scope, receive, send)
        else:
            message = "augviz does not answer to this host name or origin."
            await PlainTextResponse(message, 403)(scope, receive, send)


def _is_allowed(headers: Headers) -> bool:
    host, origin = headers.get("host", ""), headers.get("origin")
    try:
        is_own = not origin or urlsplit(origin).netloc == host
        name = urlsplit(f"//{host}").hostname
    except ValueError:
        return False
    if not is_own and origin not in st.get_option("server.corsAllowedOrigins"):
        return False
    patterns = (each.strip().lower().rstrip(".") for each in st.get_option("server.allowedHosts"))
    is_listed = any(fnmatchcase((name or "").rstrip("."), pattern) for pattern in patterns)
    return is_listed or _is_loopback(name) or not is_on_loopback()


def is_on_loopback() -> bool:
    """Whether the server accepts connections only from this machine."""
    return _is_loopback(st.get_option("server.address"))


def _is_loopback(name: str | None) -> bool:
    try:
        return name == "localhost" or ip_address(name or "").is_loopback
    except ValueError:
        return False
