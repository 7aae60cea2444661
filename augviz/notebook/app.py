"""Start the app from a notebook. It runs in its own process, on copies of the user's objects."""

import atexit
import re
import subprocess
import sys
import time
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

import cloudpickle

from augviz.data.collection import Collection
from augviz.errors import DataError
from augviz.interop.user_code import Code, LiveCode
from augviz.policy import Policy

_SECONDS = 240
_PROGRAM = """import pathlib, pickle, sys

sys.path[:] = {paths!r}
{name} = pickle.loads(pathlib.Path({file!r}).read_bytes())
"""
_START = "import sys; from augviz.notebook.serving import serve_from; serve_from(sys.argv[1])"


class RunningApp:
    """The app's process. It runs until `stop` is called, or until the notebook's process ends."""

    url: str

    def __init__(
        self, augmentation: Policy | Code, collection: Collection, port: int | None, headless: bool
    ) -> None:
        self._folder = TemporaryDirectory(prefix="augviz-")
        folder = Path(self._folder.name)
        address = _written(augmentation, folder) if isinstance(augmentation, LiveCode) else None
        policy = augmentation if isinstance(augmentation, Policy) else None
        is_own = isinstance(augmentation, Code) and bool(augmentation.sources)
        images = None if is_own or collection.is_built_in else collection.place or collection.tree
        (launch_file := folder / "launch").write_bytes(
            cloudpickle.dumps(
                (images, collection.title, collection.options, policy, address, port, headless)
            )
        )
        with (log := folder / "log").open("wb") as output:
            command = [sys.executable, "-P", "-c", _START, str(launch_file)]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True
            )
        atexit.register(self.stop)
        deadline = time.monotonic() + _SECONDS
        while not (
            found := re.search(r"running at (\S+)", text := log.read_text("utf-8", "replace"))
        ):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                cause = text.strip().rpartition("\n")[2].removeprefix("Error: ")
                raise DataError(f"The app did not start. {cause}")
            time.sleep(0.1)
        self.url = found[1]

    def stop(self) -> None:
        if self._process.poll() is None:
            self._process.kill()
            self._process.communicate()
        self._folder.cleanup()

    def __repr__(self) -> str:
        return f"augviz is running at {self.url}"

    def _repr_html_(self) -> str:
        url = escape(self.url)
        return f'augviz is running at <a href="{url}" target="_blank">{url}</a>'


def _written(code: LiveCode, folder: Path) -> str:
    """Write a file that loads a copy of the user's object, and return it as `FILE.py:NAME`."""
    name = re.sub(r"\W+|^(?=\d)", "_", code.title).strip("_") or "pipeline"
    try:
        (file := folder / "pipeline").write_bytes(cloudpickle.dumps(code.portable))
    except Exception as error:
        raise DataError(
            f"{code.title} cannot be copied to the app: {error}. Put it in a file, and give that "
            "to `augviz app --pipeline`."
        ) from None
    program = _PROGRAM.format(paths=sys.path, file=str(file), name=name)
    (folder / "notebook.py").write_text(program, encoding="utf-8")
    return f"{folder / 'notebook.py'}:{name}"
