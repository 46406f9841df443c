"""Discrete choices: which walls, footprints and roofs there are. A fit then refines them."""
