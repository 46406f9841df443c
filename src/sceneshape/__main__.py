"""``python -m sceneshape``."""

import sys

from sceneshape.cli import main

if __name__ == "__main__":
    sys.exit(main())
