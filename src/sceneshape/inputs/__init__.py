"""Readers of the files in which users say what they already know."""
