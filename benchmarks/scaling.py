"""How a study's time and memory grow with workers, rows and repeats. Each runs in a new process."""

import json
import resource
import subprocess
import sys
import time
from typing import Any

import instil

PAPER = {"preset": "paper", "progress": False, "jobs": 1}
BCW = {"data": "bcw", "hidden": (16, 8)}
CENSUS = {"data": "census", "methods": ["kins"], "degrade": ["flip"], "repeats": 4, "epochs": 5}
REPEATED = BCW | {"methods": ["kins"], "epochs": 5}
PAIRS = {
    "One worker, and two": (BCW, BCW | {"jobs": 2}),
    "The same, with 60 repeats": (BCW | {"repeats": 60}, BCW | {"repeats": 60, "jobs": 2}),
    "Ten times the rows": (CENSUS | {"rows": 4800}, CENSUS | {"rows": 48_000}),
    "Ten times the repeats": (REPEATED | {"repeats": 25}, REPEATED | {"repeats": 250}),
}


def measure(data: str, rows: int | None = None, **options: Any) -> None:
    (X, y, theory), study = instil.load_dataset(data), instil.study
    start = time.perf_counter()
    study(X[:rows], y[:rows], theory, **PAPER | options)
    seconds = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"  {seconds:.1f} s, {gigabytes:.2f} GB in the main process")


if __name__ == "__main__" and sys.argv[1:]:
    measure(**json.loads(sys.argv[1]))
elif __name__ == "__main__":
    for name, pair in PAIRS.items():
        print(name, flush=True)
        for options in pair:
            subprocess.run([sys.executable, __file__, json.dumps(options)], check=True)
