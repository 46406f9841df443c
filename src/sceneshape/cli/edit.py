"""The command that starts the editor."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from sceneshape.batch.threads import limit_blas
from sceneshape.cli.console import say
from sceneshape.cli.photos import Backbone, option, use_backbone

OUT_HELP = "The photos' results, and where undo and dropped photos are kept. [default: out]"


def edit(
    target: Annotated[
        Path, typer.Argument(metavar="PHOTO_OR_FOLDER", help="A photo, photos or a run's results.")
    ],
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="OUT", help=OUT_HELP)] = None,
    port: Annotated[int | None, option("N", "[default: a free one]", min=0, max=65535)] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    backbone: Backbone = None,
) -> None:
    """Put buildings right in the browser. Each edit is saved beside its photo, as hints."""
    limit_blas()
    from sceneshape.editor.library import Library
    from sceneshape.editor.server import Editor

    use_backbone(backbone)
    editor = Editor(Library(target, out), port or 0)
    say(f"The editor is at {editor.address}")
    say("Every edit is saved at once. Stop it with Ctrl+C.")
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=[editor.address], daemon=True).start()
    with suppress(KeyboardInterrupt):
        editor.run()
