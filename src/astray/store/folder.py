"""Writing that never leaves half a file: one file, or an output folder."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from astray.errors import InputError
from astray.readers.inputs import MANIFEST, written_in

Place = str | os.PathLike[str]
DEFAULT_FOLDER = "astray-out"


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A hidden temporary folder inside `folder`, from which a rename into it is atomic."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".astray-", dir=folder) as stage:
            yield Path(stage)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror or error
        raise InputError(f"Cannot write in {folder}: {cause}.") from error


@contextmanager
def new_file(path: Place, inputs: Iterable[str] = ()) -> Iterator[Path]:
    """A path to write to. It takes the place of `path`, on disk, when the block ends without an error."""
    path = Path(path).expanduser()
    if _among(path.parent, {path.name}, inputs):
        raise InputError(f"{path} is one of the inputs, and would be lost. Choose another -o.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    with staging(path.parent) as stage:
        yield stage / path.name
        with (stage / path.name).open("r+b") as written:
            os.fsync(written.fileno())
        (stage / path.name).replace(path)


@contextmanager
def new_folder(folder: Place, inputs: Iterable[str] = ()) -> Iterator[Path]:
    """An empty folder to write in. When the block ends without an error, its content moves to `folder`.

    What an earlier run wrote there and this one does not is removed, unless it is among the `inputs`.
    Nothing else is touched.
    """
    folder = Path(folder).expanduser()
    with staging(folder) as stage, staging(folder) as discarded:
        yield stage
        earlier, names = written_in(folder), {path.name for path in stage.iterdir()}
        read = _among(folder, earlier | names, inputs)
        if lost := sorted(read & names):
            raise InputError(
                f"{folder / lost[0]} is one of the inputs, and would be lost. Choose another -o."
            )
        for name in names - earlier:
            if (folder / name).is_dir():
                raise InputError(f"{folder / name} is a folder that astray did not write. Choose another -o.")
        list_written(folder, earlier | names)
        for name in sorted((earlier | names) - read):
            if (folder / name).is_dir() or (name not in names and (folder / name).exists()):
                shutil.move(folder / name, discarded / name)
            if name in names:
                (stage / name).replace(folder / name)
        list_written(folder, names | read)


def _among(folder: Path, names: set[str], inputs: Iterable[str]) -> set[str]:
    """Those of the folder's entries that are inputs, or hold some."""
    present = {(folder / name).resolve(): name for name in names if (folder / name).exists()}
    words = {path.name for path in present}
    likely = (Path(path).resolve() for path in inputs if any(word in path for word in words))
    return {present[place] for path in likely for place in (path, path.parent) if place in present}


def list_written(folder: Path, names: set[str]) -> None:
    """Record these as astray's own files in the folder."""
    with new_file(folder / MANIFEST) as manifest:
        manifest.write_text("".join(f"{name}\n" for name in sorted(names)))
