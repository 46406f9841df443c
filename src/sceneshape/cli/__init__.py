"""The command line. Each command imports what it needs when it runs, so that help is instant."""

import gc
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from sceneshape.batch.threads import collect_rarely
from sceneshape.cli import edit, evaluate, photos, train
from sceneshape.cli.console import say
from sceneshape.core.errors import InputError, SceneshapeError

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(photos.demo)
app.command()(photos.reconstruct)
app.command()(edit.edit)
app.command()(photos.shape)
app.command()(evaluate.evaluate)
app.add_typer(train.app, name="train")


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """A measurable, editable 3D scene from one photo. Start with `sceneshape demo`."""
    if version:
        from importlib import metadata

        print(f"sceneshape {metadata.version('sceneshape')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help(), err=True)
        raise typer.Exit(WRONG_USAGE)


def start() -> None:
    """The program, in a process of its own."""
    collect_rarely()
    status = main()
    gc.freeze()  # what is left goes with the process
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. An error is one line on standard error."""
    try:
        status: int = app(argv, prog_name="sceneshape", standalone_mode=False) or 0
    except typer.TyperException as error:
        say(f"error: {error.format_message()}")
        return WRONG_USAGE
    except SceneshapeError as error:
        say(f"error: {error}")
        return WRONG_USAGE if isinstance(error, InputError) else FAILED
    if status == INTERRUPTED:
        say("interrupted: the same command goes on from here")
    return status
