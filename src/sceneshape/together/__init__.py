"""Several photos of one place as one site. `pipeline.py` has the steps on one screen."""
