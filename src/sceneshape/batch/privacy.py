"""Results are passed on to others, so nothing that is stored names an absolute path."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sceneshape.core.errors import InputError


def way_to(path: Path, folder: Path, out: Path) -> str:
    """The relative path from a result's folder in `out` to a file.

    It is empty for a file so far away that the path would reveal the folders above both.
    """
    path, folder, beside = (Path(os.path.abspath(each)) for each in (path, folder, out / ".."))
    with suppress(ValueError):  # they are on different drives
        shared = Path(os.path.commonpath([beside, path]))
        if len(shared.parents) > (shared != beside):  # they share more than, say, /home
            return Path(os.path.relpath(path, folder)).as_posix()
    return ""


def stored_arguments(arguments: Mapping[str, Any], folder: Path, out: Path) -> dict[str, Any]:
    """A photo's options for its record. Of a file that is not near, only the name is kept."""
    return {
        name: {"file": way_to(value, folder, out) or value.name}
        if isinstance(value, Path)
        else value
        for name, value in arguments.items()
    }


def found_arguments(stored: Mapping[str, Any], *folders: Path) -> dict[str, Any]:
    """Stored options, with each file looked for from these folders and from the working one."""
    arguments = dict(stored)
    for name, value in stored.items():
        if isinstance(value, dict):
            paths = (
                Path(os.path.normpath(folder / value["file"])) for folder in (*folders, Path.cwd())
            )
            arguments[name] = next(filter(Path.exists, paths), None)
            if arguments[name] is None:
                raise InputError(
                    f"its result was made with the {name} file {Path(value['file']).name}:"
                    " start the editor in the folder that holds it"
                )
    return arguments


def without_folders(text: str, paths: Iterable[str | os.PathLike[str]]) -> str:
    """A message without the folders that lead to these paths."""
    folders = {Path(path).absolute().parent for path in paths} | {Path.home()}
    for folder in sorted((str(each) for each in folders if each.parents), key=len, reverse=True):
        text = text.replace(folder + os.sep, "")
    return text
