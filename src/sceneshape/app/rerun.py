"""The command that applies a downloaded hints file."""

import re
import shlex
from dataclasses import dataclass
from pathlib import PurePath

from sceneshape.exports import Command
from sceneshape.inputs.hints import SUFFIX

POWERSHELL_QUOTES = "'\u2018\u2019\u201a\u201b"  # it takes the curly ones for quotes too


@dataclass(frozen=True)
class Rerun:
    file: str  # a name that browsers save unchanged
    destination: str  # where the user moves it
    commands: dict[str, str]  # by shell


def rerun_with_hints(photo_name: str, command: Command | None) -> Rerun:
    stem = re.sub(r"[^\w .-]", "_", PurePath(photo_name).stem).lstrip(" .-")[:100]
    file = (stem or "photo") + SUFFIX
    photo = f"./{photo_name}" if photo_name.startswith("-") else photo_name
    command = command or Command(("sceneshape", "reconstruct", photo))
    words, destination = [*command.words, "--hints", file], "the folder where you ran sceneshape"
    if command.beside is not None:  # under the whole name, which prevails over the stem
        words, destination = [*command.words], str(PurePath(command.beside, photo_name + SUFFIX))
    powershell = " ".join(map(_powershell_word, words))
    return Rerun(file, destination, {"Bash or zsh": shlex.join(words), "PowerShell": powershell})


def _powershell_word(word: str) -> str:
    if re.fullmatch(r"(--?)?[A-Za-z][A-Za-z-]*|[A-Za-z][\w./\\:-]*", word, re.ASCII):
        return word
    return "'" + re.sub(f"[{POWERSHELL_QUOTES}]", r"\g<0>\g<0>", word) + "'"
