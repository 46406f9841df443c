"""Each house front as an upright elevation in metres, and its measurements."""
