"""Placed photos joined to a map of footprints, and merged into one answer for each building."""
