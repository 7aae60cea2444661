"""Open what a user names: an image, a folder, an archive or an annotation file."""

from functools import cache
from pathlib import Path

from augviz.bundled import SAMPLES
from augviz.data import archives, images
from augviz.data.collection import Collection
from augviz.data.files import File, UnreadableError
from augviz.data.layouts.conventions import split_named, without_roles
from augviz.data.options import Options
from augviz.data.rendered_pair import rendered_pair
from augviz.data.tree import ANNOTATIONS, ARRAYS, KNOWN, Tree, files_under, is_hidden, printable
from augviz.errors import DataError

_OTHER_ARCHIVES = (".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar")


@cache
def samples() -> Collection:
    collection = Collection("the built-in samples", Tree(files_under(SAMPLES)))
    collection.is_built_in = True
    return collection


@cache
def sample_pair() -> Collection:
    return Collection("the built-in flow pair", Tree(rendered_pair()))


@cache
def fashion() -> Collection:
    file = File.at(Path(__file__).with_name("fashion") / "fashion.npz", "fashion.npz")
    return Collection("the Fashion-MNIST sample", Tree([], chosen=file))


def open_path(
    path: Path | None, elsewhere: Path | None = None, options: Options | None = None
) -> Collection:
    """`elsewhere` holds the images, if the annotations' folder does not. No path is the samples."""
    if path is None:
        if elsewhere:
            raise DataError("--images goes with an annotation file. Give that as DATA.")
        return samples()
    title, chosen = printable(path.resolve().name), None
    skipped: dict[str, str] = {}
    if path.is_dir():
        files, skipped = _folder(path)
    elif (file := File.at(path, title)).suffix == ".zip":
        files, skipped = unpacked(file)
    elif file.suffix in ANNOTATIONS | ARRAYS:
        chosen = file._replace(name=printable(path.name))
        files, skipped = ([], {}) if file.suffix in ARRAYS else _folder(path.parent)
    elif file.suffix in _OTHER_ARCHIVES:
        raise UnreadableError(str(path), "of archives, only zip is read. Unpack it")
    else:
        images.read_header(file._replace(name=str(path)))
        files = [file]
    tree = Tree(files, elsewhere=_images_in(elsewhere) if elsewhere else None, chosen=chosen)
    tree.skipped |= skipped
    return Collection(title, tree, options)


def _folder(path: Path) -> tuple[list[File], dict[str, str]]:
    """A folder that has no images but in its zips, as downloads come, stands for what they hold."""
    files, skipped = files_under(path), dict[str, str]()
    zips = (
        sorted(path.glob("*.[zZ][iI][pP]")) if all(f.suffix in ANNOTATIONS for f in files) else []
    )
    for archive in (File.at(each, printable(each.name)) for each in zips):
        try:
            inner, passed_over = unpacked(archive)
        except UnreadableError as error:
            inner, passed_over = [], {error.name: error.reason}
        prefix = f"{archive.stem}/" if len(zips) > 1 else ""
        files += [file._replace(name=prefix + file.name.removeprefix(prefix)) for file in inner]
        skipped |= passed_over
    return files, skipped


def unpacked(archive: File) -> tuple[list[File], dict[str, str]]:
    """An archive's files, named as they would be in the folder that it was made of."""
    files, skipped = archives.entries(archive)
    nested = [file.name for file in files if file.suffix == ".zip" and not is_hidden(file.name)]
    skipped |= dict.fromkeys(nested, "a zip inside a zip is not opened")
    kept = [file for file in files if file.suffix in KNOWN and not is_hidden(file.name)]
    return without_top_folder(kept), skipped


def without_top_folder(files: list[File]) -> list[File]:
    """A folder's own name is not a class. But images/ or train/ has a meaning, and stays."""
    tops = {file.name.partition("/")[0] if "/" in file.name else "" for file in files}
    top = tops.pop() if len(tops) == 1 else ""
    if not without_roles(top) or split_named(top):
        return files
    return [file._replace(name=file.name.partition("/")[2]) for file in files]


def _images_in(path: Path) -> list[File]:
    if path.suffix.lower() == ".zip":
        return unpacked(File.at(path, printable(path.name)))[0]
    if not path.is_dir():
        raise DataError(f"Cannot read the images in {path}: it is not a folder.")
    return files_under(path)
