"""The hidden file in which a command notes what it wrote into a folder, and from what."""

from __future__ import annotations

import json
import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from sceneshape.core.errors import InputError
from sceneshape.exports import write_files

FORMAT = 1
CHUNK_BYTES = 1 << 20

Views = dict[str, list[str]]  # warnings by subfolder: "" for a photo, "view-00"... for a panorama


@dataclass(frozen=True, slots=True)
class Record:
    photo: str = ""  # an absolute path
    key: str = ""  # of all that the results depend on; empty while they are being replaced
    outputs: list[str] = field(default_factory=list)
    views: Views = field(default_factory=dict)
    files: dict[str, list[str]] = field(default_factory=dict)  # the checksums that make each ours

    def owns(self, folder: Path, name: str) -> bool:
        """Whether a file is still as sceneshape wrote it."""
        path = folder / name
        plain = name in self.files and path.is_file() and not path.is_symlink()
        return plain and checksum(path) in self.files[name]

    def is_whole(self, folder: str) -> bool:
        """Whether none of the files has been removed."""
        present = set(os.listdir(folder))
        return all(name in present or Path(folder, name).exists() for name in self.files)

    def write(self, folder: Path, command: str) -> None:
        values = {"format": FORMAT} | {name: getattr(self, name) for name in self.__slots__}
        write_files({_file_name(command): json.dumps(values).encode()}, folder)


def read_record(folder: Path | str, command: str) -> Record | None:
    """None if the record is missing or damaged: then nothing in the folder counts as ours."""
    try:
        with open(f"{folder}/{_file_name(command)}", "rb", buffering=0) as file:
            values = json.loads(file.read())
        if values.pop("format") == FORMAT:
            return Record(**values)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    raise InputError(f"{folder} was written by a newer sceneshape: upgrade, or write elsewhere")


def _file_name(command: str) -> str:
    return f".sceneshape-{command}.json"


def checksum(path: Path) -> str:
    """A file's length and CRC: enough to notice an edit."""
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            crc = zlib.crc32(chunk, crc)
        return f"{file.tell()}-{crc:08x}"
