"""The command over every set in a data folder: ``python -m benchmarks.accuracy DATA``.

No camera is given. Where a set has a validation.txt, only the photos in it are used.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scoring import parser
from benchmarks.timing import heading, row
from sceneshape.evaluation.folders import scored_photos
from sceneshape.evaluation.scoring import evaluate

SETS = ("facades", "cameras", "driving", "metric", "streets", "houses", "boxes/*", "objects")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", default=SETS, help="folders of DATA, or patterns")
    options.add_argument("--out", type=Path, help="keep the results here")
    arguments = options.parse_args()
    heading("Set", "Figure", "Value")
    with TemporaryDirectory() as scratch:
        for folder in (f for name in arguments.sets for f in sorted(arguments.data.glob(name))):
            out = (arguments.out or Path(scratch)) / folder.name
            job = ["shape"] if folder.name == "objects" else ["reconstruct", "--outputs", "maps"]
            command = [sys.executable, "-m", "sceneshape", *job, *scored_photos(folder), "-o", out]
            subprocess.run(
                command, check=False, stderr=subprocess.DEVNULL
            )  # failures are "missing"
            for name, value in evaluate(folder, out).figures.items():
                row(folder.name, f"`{name}`", f"{value:.3f}" if isinstance(value, float) else value)


if __name__ == "__main__":
    main()
