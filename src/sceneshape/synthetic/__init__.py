"""Rendered scenes with exact truth, for tests, training, benchmarks and the demo."""
