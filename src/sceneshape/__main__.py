"""``python -m sceneshape``."""

from sceneshape.cli import start

if __name__ == "__main__":
    start()
