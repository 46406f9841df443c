"""Sheets of elevations and a plan, described once for every format that they are written in."""
