"""The HTTP routes that the grid uses, which keep script reruns out of a drag."""

import logging
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import streamlit as st
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from augviz.errors import DataError, PolicyError
from augviz.ui.workspace import Look, Workspace, find_workspace

# A new name at each start, so that no browser runs an older version's scripts from its cache.
SCRIPTS = f"scripts-{secrets.token_hex(4)}"
_MAX_BODY_BYTES = 4096


class Ask(BaseModel):
    """The body of every request."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    look: Look = Look()
    sliders: dict[str, Annotated[list[float], Field(min_length=1, max_length=2)]] = {}
    """Thumb positions that the policy does not hold yet."""
    exact: bool = True
    wait: bool = True
    """If false, answer at once: without what needs compiling, and with large JPEGs reduced."""
    before: str = ""
    """Names the source images that the browser already has."""
    earlier: str = ""
    """The token that this tab had before it was reloaded."""


def routes() -> list[BaseRoute]:
    # Streamlit may not have read its base path yet, so they answer under any.
    files = StaticFiles(directory=Path(__file__).parent / "static")
    return [
        route
        for base in ("", "/{base:path}")
        for route in (
            Route(f"{base}/augviz-api/{{action}}", _answer, methods=["POST"]),
            Mount(f"{base}/augviz-api/{SCRIPTS}", files),
        )
    ]


def api_path() -> str:
    base = st.get_option("server.baseUrlPath").strip("/")
    return f"/{base}/augviz-api/" if base else "/augviz-api/"


async def _answer(request: Request) -> Response:
    workspace = find_workspace(request.headers.get("x-augviz-token", ""))
    if workspace is None:
        return _refusal("This tab's session has ended. Reload the page.", 403)
    body = b""
    try:
        async for part in request.stream():
            body += part
            if len(body) > _MAX_BODY_BYTES:
                return _refusal("The request is too large.", 413)
        ask = Ask.model_validate_json(body)
    except (ValidationError, ClientDisconnect):
        return _refusal("The request is not one that the grid makes.", 400)
    from augviz.ui import frames  # a workspace exists, so TensorFlow is loaded

    if action := frames.ACTIONS.get(request.path_params["action"]):
        return await run_in_threadpool(_run, action, workspace, ask)
    return _refusal("There is no such route.", 404)


def _run(action: Callable[[Workspace, Ask], Response], workspace: Workspace, ask: Ask) -> Response:
    try:
        return action(workspace, ask)
    except (DataError, PolicyError) as error:
        return _refusal(str(error), 422)
    except Exception:
        logging.getLogger(__name__).exception("A request failed")
        return _refusal("Something went wrong in augviz itself. Its terminal has the details.", 500)


def _refusal(message: str, status: int) -> Response:
    return JSONResponse({"error": message}, status)
