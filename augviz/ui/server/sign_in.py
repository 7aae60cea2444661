"""Decide who may use the app.

On loopback, the account that runs the server is let in. Everyone else needs the token.
"""

import os
import secrets
import sys
from hashlib import sha256
from pathlib import Path

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from augviz.ui.server import socket_owner
from augviz.ui.server.cookies import setting_cookie
from augviz.ui.server.origin_guard import is_on_loopback

TOKEN = os.environ.get("AUGVIZ_TOKEN", "").strip() or secrets.token_urlsafe(24)
_PROOF = sha256(TOKEN.encode()).hexdigest()
# Browsers share cookies between ports, so each server on a host needs its own cookie name.
_COOKIE = f"augviz-{sha256(_PROOF.encode()).hexdigest()[:8]}"
_PAGE = Path(__file__).with_name("sign_in.html")
_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via")


class SignIn:
    """Middleware that lets a request through only if it is signed in.

    A browser gives the token once, in the URL, and gets a cookie in return, so shared links need
    not hold the token. A proxy that signs people in itself sends the token with each request, as
    `Authorization: Bearer`.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        visit = HTTPConnection(scope)
        kind, _, bearer = visit.headers.get("authorization", "").partition(" ")
        # Set no cookie for these, since a browser would send it to every server on this host.
        if _is_from_owner(visit) or (kind.lower() == "bearer" and _equal(bearer.strip(), TOKEN)):
            return await self.app(scope, receive, send)
        offered = visit.query_params.get("token", "").strip()
        if _equal(visit.cookies.get(_COOKIE, ""), _PROOF):
            return await self.app(scope, receive, send)
        if _equal(offered, TOKEN):
            return await self.app(
                scope, receive, setting_cookie(scope, send, f"{_COOKIE}={_PROOF}")
            )
        return await _refusal(scope, is_wrong=bool(offered))(scope, receive, send)


def may_be_owner(visit: HTTPConnection) -> bool:
    """Whether a signed-in visitor counts as the server's owner.

    Only Linux can tell the machine's accounts apart. Elsewhere, every local visitor counts.
    """
    return _is_from_owner(visit) if sys.platform == "linux" else _is_local(visit)


def _is_from_owner(visit: HTTPConnection) -> bool:
    client, server = visit.scope.get("client"), visit.scope.get("server")
    return bool(_is_local(visit) and client and server and socket_owner.is_own(client, server))


def _is_local(visit: HTTPConnection) -> bool:
    """Whether the connection comes directly from this machine, with no proxy in between.

    A proxy that the owner runs connects as the owner, whoever its visitor is. The client's address
    cannot be trusted then either, because uvicorn takes it from X-Forwarded-For.
    """
    return is_on_loopback() and not any(name.startswith(_PROXY_HEADERS) for name in visit.headers)


def _equal(given: str, wanted: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), wanted.encode())


def _refusal(scope: Scope, is_wrong: bool) -> ASGIApp:
    if scope["type"] == "websocket":
        return WebSocketClose(1008)
    if scope["method"] != "GET":
        return JSONResponse({"error": "This server needs its token. Reload the page."}, 403)
    page = _PAGE.read_text(encoding="utf-8")
    return HTMLResponse(page.replace(" hidden>", ">") if is_wrong else page, 403)
