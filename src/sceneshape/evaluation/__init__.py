"""Scores of result folders against a user's own truth. `scoring.evaluate` is the front door."""
