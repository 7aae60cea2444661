"""Set a cookie from a middleware."""

from starlette.datastructures import MutableHeaders
from starlette.types import Message, Scope, Send


def setting_cookie(scope: Scope, send: Send, cookie: str) -> Send:
    """Wrap `send` so that the response sets a cookie that JavaScript cannot read.

    `cookie` is "name=value", optionally followed by attributes such as Max-Age.
    """
    secure = "; Secure" if scope["scheme"] == "https" else ""
    header = f"{cookie}; Path=/; HttpOnly; SameSite=Lax{secure}"

    async def with_cookie(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).append("Set-Cookie", header)
        await send(message)

    return with_cookie
