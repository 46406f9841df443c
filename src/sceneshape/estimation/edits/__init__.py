"""Applies the user's edits: those of buildings before anything is placed on or before them, and
those of storeys, openings and things afterwards. An edit that cannot hold raises `EditError`."""
