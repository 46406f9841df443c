"""``report.html``."""

from collections.abc import Sequence

from sceneshape.export import Files
from sceneshape.report.page import render_report
from sceneshape.scene import Scene


def report_files(scene: Scene, rerun: Sequence[str] | None) -> Files:
    return {"report.html": render_report(scene, rerun).encode("utf-8", "replace")}
