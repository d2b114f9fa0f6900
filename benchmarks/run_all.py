"""Run every benchmark, or the named ones, one after another."""

import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__)


def main() -> int:
    scripts = sorted({*HERE.parent.glob("[a-z]*.py")} - {HERE})
    statuses = []
    for script in [HERE.with_stem(name) for name in sys.argv[1:]] or scripts:
        start = time.perf_counter()
        statuses.append(subprocess.run([sys.executable, script]).returncode)
        outcome = "failed after" if statuses[-1] else "took"
        print(
            f"{script.name} {outcome} {time.perf_counter() - start:.0f} s", flush=True
        )
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
