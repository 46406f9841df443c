"""``report.html``."""

from sceneshape.app.page import render_report
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports import Command, Files


def report_files(scene: Reconstruction, rerun: Command | None) -> Files:
    return {"report.html": render_report(scene, rerun).encode("utf-8", "replace")}
