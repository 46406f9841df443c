"""The whole set of a project's sheets."""

from __future__ import annotations

from functools import lru_cache

from sceneshape.derived.drawings.elevation import elevation_sheet
from sceneshape.derived.drawings.plan import plan_sheet
from sceneshape.derived.drawings.sheet import Sheet
from sceneshape.derived.project import Project


@lru_cache(maxsize=1)
def draw_sheets(project: Project) -> tuple[Sheet, ...]:
    """An elevation for each facade, and then the plan."""
    elevations = [elevation_sheet(project, *facade) for facade in project.numbered_walls()]
    return *elevations, plan_sheet(project)
