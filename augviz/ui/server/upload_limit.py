"""Refuse uploads that exceed a tab's limit, before they are read into memory."""

import re
from collections import Counter

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from augviz.data.sources.uploads import MAX_UPLOAD_BYTES, TOO_MUCH
from augviz.ui.shared.streamlit_internals import UPLOAD_ROUTE, uploaded_bytes

_ENVELOPE_BYTES = 10**6


class UploadLimit:
    """Middleware that limits a tab's uploads in total. Streamlit limits only each single file."""

    def __init__(self, app: ASGIApp) -> None:
        self.app, self._arriving = app, Counter[str]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "PUT" or not (found := re.search(UPLOAD_ROUTE, scope["path"])):
            return await self.app(scope, receive, send)
        session, length = (
            found[1],
            int(Headers(scope=scope).get("content-length", MAX_UPLOAD_BYTES)),
        )
        taken = uploaded_bytes(session) + self._arriving[session]
        if taken + length > MAX_UPLOAD_BYTES + _ENVELOPE_BYTES:
            return await PlainTextResponse(TOO_MUCH, 413)(scope, receive, send)
        self._arriving[session] += length
        try:
            return await self.app(scope, receive, send)
        finally:
            self._arriving -= Counter({session: length})
