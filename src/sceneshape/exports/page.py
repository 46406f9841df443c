"""``report.html``."""

from sceneshape.app.page import render_report
from sceneshape.exports import Command, Files
from sceneshape.scene import Scene


def report_files(scene: Scene, rerun: Command | None) -> Files:
    return {"report.html": render_report(scene, rerun).encode("utf-8", "replace")}
