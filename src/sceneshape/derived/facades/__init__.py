"""Each seen wall as an upright elevation in metres, and its measurements."""
