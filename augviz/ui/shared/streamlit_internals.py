"""Every use of Streamlit's private Python API, in one place for when Streamlit changes."""

from streamlit import config
from streamlit.runtime import get_instance
from streamlit.runtime.scriptrunner import get_script_run_ctx, script_runner

UPLOAD_ROUTE = r"/_stcore/upload_file/([^/]+)/"
"""Matches the URL of an upload. The group captures the session id."""


def keep_keras_session() -> None:
    """Stop Streamlit from clearing Keras's session after each script run.

    Streamlit has no option for this. Clearing drops TensorFlow's kernel cache, so the next graph is
    loaded again and leaks 5 MB.
    """
    script_runner._clean_problem_modules = lambda: None


def allow_host(name: str) -> None:
    """Add a host to `server.allowedHosts` if that is set, or Streamlit refuses its WebSocket."""
    if listed := config.get_option("server.allowedHosts"):
        config.set_option("server.allowedHosts", [*listed, name])


def session_id() -> str:
    """Return the session id of the current script run."""
    context = get_script_run_ctx()
    return context.session_id if context else ""


def uploaded_bytes(session: str) -> int:
    stored = get_instance().uploaded_file_mgr.file_storage.get(session, {})  # type: ignore[attr-defined]
    return sum(len(file.data) for file in list(stored.values()))


def forget_uploaded_files() -> None:
    """Free the current session's uploaded files, which Streamlit would keep until it ends."""
    get_instance().uploaded_file_mgr.remove_session_files(session_id())


def is_connected(session: str) -> bool:
    return get_instance().is_active_session(session)


def close_session(session: str) -> None:
    """Close a session. Call this only on the server's event loop."""
    get_instance().close_session(session)
