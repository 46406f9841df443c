"""``report.html``."""

from sceneshape.export import Files
from sceneshape.report.page import render_report
from sceneshape.scene import Scene


def report_files(scene: Scene) -> Files:
    return {"report.html": render_report(scene).encode("utf-8", "replace")}
