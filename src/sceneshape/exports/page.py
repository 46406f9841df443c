"""``report.html``."""

from sceneshape.app.page import render_report
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports import Files


def report_files(scene: Reconstruction, index: str | None = None) -> Files:
    return {"report.html": render_report(scene, index).encode("utf-8", "replace")}
