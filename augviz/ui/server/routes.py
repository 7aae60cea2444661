"""The HTTP routes that serve the JavaScript files and run the actions.

They bypass Streamlit's reruns, which are too slow for dragging a slider.
"""

import logging
from collections.abc import Callable
from functools import partial

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from augviz.backends import preferring
from augviz.errors import OUR_FAULT, DataError, PolicyError
from augviz.ui.shared.actions import ACTIONS
from augviz.ui.shared.activity import Busy
from augviz.ui.shared.mounting import API, SCRIPTS, UI
from augviz.ui.state.workspace import find_workspace


class _Scripts(StaticFiles):
    """Serves only .js files, since the pages' Python files lie in the same folders."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if not path.endswith(".js"):
            return _refusal("There is no such script.", 404)
        return await super().get_response(path, scope)


def routes() -> list[BaseRoute]:
    # Streamlit may not have read its base path yet, so the routes match under any prefix.
    return [
        route
        for base in ("", "/{base:path}")
        for route in (
            Route(f"{base}/{API}/{{action}}", _answer, methods=["POST"]),
            Mount(f"{base}/{API}/{SCRIPTS}", _Scripts(directory=UI)),
        )
    ]


async def _answer(request: Request) -> Response:
    workspace = find_workspace(request.headers.get("x-augviz-token", ""))
    if workspace is None:
        return _refusal("This tab is reconnecting. If this message stays, reload the page.", 403)
    if not (action := ACTIONS.get(request.path_params["action"])):
        return _refusal("There is no such route.", 404)
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > action.most_bytes:
                return _refusal("The request is too large.", 413)
        parsed = action.read(bytes(body))
    except (ValidationError, ClientDisconnect):
        return _refusal("The request is not valid. Reload the page.", 400)
    with preferring(workspace.document.backend):
        return await run_in_threadpool(_run, partial(action.answer, workspace, parsed))


def _run(answer: Callable[[], Response]) -> Response:
    try:
        return answer()
    except Busy:  # the browser asks again
        return JSONResponse({"busy": True})
    except (DataError, PolicyError) as error:
        return _refusal(str(error), 422)
    except Exception:
        logging.getLogger(__name__).exception("A request failed")
        return _refusal(OUR_FAULT, 500)


def _refusal(message: str, status: int) -> Response:
    return JSONResponse({"error": message}, status)
