"""The hidden file in which a command notes what it wrote into a folder, and from what."""

from __future__ import annotations

import hashlib
import json
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

from sceneshape.core.errors import InputError
from sceneshape.exports import write_files

FORMAT = 2
COMMANDS = ("reconstruct", "shape")
CHUNK_BYTES = 1 << 20

Views = dict[str, list[str]]  # warnings by subfolder: "" for a photo, "view-00"... for a panorama


@dataclass(slots=True)
class Record:
    photo: str = ""  # its path below the input
    key: str = ""  # of all that the results depend on; empty while they are being replaced
    outputs: list[str] = field(default_factory=list)
    views: Views = field(default_factory=dict)
    files: dict[str, list[str]] = field(
        default_factory=dict
    )  # by name: the checksums that we wrote
    marks: list[str] = field(default_factory=list)  # that identify the photo: see `photo_marks`
    copied: dict[str, str] | None = None  # the other columns of its metadata; None in format 1
    cause: str = ""  # why the last attempt failed; the files are then an earlier one's
    failures: list[dict[str, Any]] = field(default_factory=list)  # of a run: records with no folder
    doubtful: dict[str, list[int]] = field(default_factory=dict)  # ids of buildings, by view
    verdicts: dict[str, list[str]] = field(default_factory=dict)  # see `verdicts_of`, by view
    source: str = ""  # for the editor: the way from the folder to the photo, if that is near
    arguments: dict[str, Any] = field(default_factory=dict)  # and its options

    def owns(self, folder: Path, name: str) -> bool:
        """Whether a file is still as sceneshape wrote it."""
        path = folder / name
        with suppress(PermissionError):  # another program holds it
            plain = name in self.files and path.is_file() and not path.is_symlink()
            return plain and checksum(path) in self.files[name]
        return False

    def write(self, folder: Path, command: str) -> None:
        values = {"format": FORMAT} | {name: getattr(self, name) for name in self.__slots__}
        write_files({record_name(command): json.dumps(values).encode()}, folder)


def read_record(folder: Path | str, command: str) -> Record | None:
    """None if the record is missing or damaged: then nothing in the folder counts as ours."""
    try:
        with open(f"{folder}/{record_name(command)}", "rb", buffering=0) as file:
            values = json.loads(file.read())
        if (version := values.pop("format")) == 1:  # it held the photo's absolute path
            photo = values["photo"]
            values |= {"photo": Path(photo).as_posix(), "marks": [digest(photo)]}
        if version <= FORMAT:
            return Record(**values)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    raise InputError(f"{folder} was written by a newer sceneshape: upgrade, or write elsewhere")


def record_name(command: str) -> str:
    return f".sceneshape-{command}.json"


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def checksum(source: Path | bytes) -> str:
    """A file's length and CRC: enough to notice an edit."""
    crc = 0
    with source.open("rb") if isinstance(source, Path) else BytesIO(source) as file:
        while chunk := file.read(CHUNK_BYTES):
            crc = zlib.crc32(chunk, crc)
        return f"{file.tell()}-{crc:08x}"
