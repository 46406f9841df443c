"""The command over every set in a data folder: ``python -m benchmarks.accuracy DATA SCORER``.

No camera is given. Where a set has a validation.txt, only the photos in it are used.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scoring import Scorer, parser
from benchmarks.timing import heading, row

SETS = ("facades", "cameras", "driving", "streets", "boxes/*", "objects")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", default=SETS, help="folders of DATA, or patterns")
    options.add_argument("--out", type=Path, help="keep the results here")
    arguments = options.parse_args()
    scorer = Scorer(arguments.scorer)
    heading("Set", "Figure", "Value")
    with TemporaryDirectory() as scratch:
        for folder in (f for name in arguments.sets for f in sorted(arguments.data.glob(name))):
            out = (arguments.out or Path(scratch)) / folder.name
            job = ["shape"] if folder.name == "objects" else ["reconstruct", "--outputs", "maps"]
            command = [sys.executable, "-m", "sceneshape", *job, *scorer.photos(folder), "-o", out]
            subprocess.run(
                command, check=False, stderr=subprocess.DEVNULL
            )  # failures are "missing"
            for name, value in scorer.script["score"](folder, out).items():
                row(folder.name, f"`{name}`", f"{value:.3f}" if isinstance(value, float) else value)


if __name__ == "__main__":
    main()
