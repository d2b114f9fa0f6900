"""Run every benchmark, or the named ones, one after another."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__)


def main() -> int:
    known = sorted({path.stem for path in HERE.parent.glob("[a-z]*.py")} - {HERE.stem})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", type=Path, help=", ".join(known))
    names = [path.stem for path in parser.parse_args().names] or known
    if unknown := sorted({*names} - {*known}):
        parser.error(f"no benchmark {unknown[0]!r}; choose from {', '.join(known)}")
    statuses = []
    for script in map(HERE.with_stem, names):
        start = time.perf_counter()
        statuses.append(subprocess.run([sys.executable, script]).returncode)
        outcome = "failed after" if statuses[-1] else "took"
        print(
            f"{script.name} {outcome} {time.perf_counter() - start:.0f} s", flush=True
        )
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
