"""Objects of no known class: those like an example, or whatever repeats."""
