"""The front end: one page for a photo, which is the report or the editor, and the index of many."""
