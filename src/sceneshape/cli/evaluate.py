"""The command that scores results against the user's own truth."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from sceneshape.cli.photos import OUT, option


def evaluate(
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="Photos with their truth.")],
    results: Annotated[Path, typer.Argument(metavar="OUT", help="Their output folder.")] = OUT,
    worst: Annotated[int, option("N", "Name the N worst cases.", min=0)] = 5,
    by: Annotated[str | None, option("FIGURE", "Rank them by this figure.")] = None,
    min_height: Annotated[float, option("PX", "Do not score lower boxes.", min=0)] = 0,
) -> None:
    """Score results against your own depth, normals, boxes or buildings, as JSON."""
    from sceneshape.evaluation import scoring

    def rounded(figures: dict[str, float]) -> dict[str, Any]:
        return {name: round(value, 4) for name, value in figures.items()}

    found = scoring.evaluate(truth, results, min_height)
    report = rounded(found.figures)
    if worst and (by := by or found.main_figure):
        report[f"worst_{by}"] = rounded(found.worst(worst, by))
    print(json.dumps(report, indent=1))
