"""Results are passed on to others, so nothing that is stored names an absolute path."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def typed(path: str | os.PathLike[str]) -> str:
    """A path for a command: from the working folder if that is near, or else to be completed."""
    if os.path.isabs(path):
        here, whole, path = Path.cwd(), path, f"PATH/TO/{Path(path).name}"
        with suppress(ValueError):  # they are on different drives
            shared = Path(os.path.commonpath([here, whole]))
            if len(shared.parents) > (shared != here):  # as near as one user's home
                path = os.path.relpath(whole)
    return f"./{path}" if str(path).startswith("-") else str(path)


def without_folders(text: str, paths: Iterable[str | os.PathLike[str]]) -> str:
    """A message without the folders that lead to these paths."""
    folders = {Path(path).absolute().parent for path in paths} | {Path.home()}
    for folder in sorted((str(each) for each in folders if each.parents), key=len, reverse=True):
        text = text.replace(folder + os.sep, "")
    return text
