"""The whole command's time, each as a ratio to something run in turn with it."""

import os
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import pandas as pd
from _common import ROOT, write_table
from large_file import write_votes

EARLIER = "49b2c84"  # the release of stored format 2
N_ROUNDS = 9


def seconds(command: list[str], package: Path = ROOT) -> float:
    # As after an installation, the modules are compiled only once.
    env = os.environ | {"PYTHONPATH": str(package), "PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    subprocess.run([sys.executable, *command], env=env, check=True, capture_output=True)
    return time.perf_counter() - start


def aggregate(*arguments: object) -> list[str]:
    return ["-m", "skcrowd", "aggregate", *map(str, arguments), "-o", "labels.csv"]


def compare(job: str, against: str, ours: list[str], *theirs) -> dict[str, object]:
    rounds = [(seconds(ours), seconds(*theirs)) for _ in range(N_ROUNDS)]
    own, other = map(min, zip(*rounds, strict=True))
    row = {"job": job, "seconds": own, "against": against}
    return row | {"its seconds": other, "ratio": own / other, "difference": own - other}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        archive = ["git", "-C", ROOT, "archive", "-o", Path(folder, "old.tar"), EARLIER]
        subprocess.run(archive, check=True)
        with tarfile.open("old.tar") as file:
            file.extractall("old", filter="data")
        write_votes(Path("million.csv"), 1_000_000, as_text=True)
        write_votes(Path("sheet.csv"), 100_000, as_text=True)
        pd.read_csv("sheet.csv").to_excel("sheet.xlsx", index=False)
        large = aggregate("million.csv", "--report", "report.html")
        small = aggregate(ROOT / "doc/examples/data/tickets.csv")
        rows = [
            compare(
                "a million votes, with a report",
                f"commit {EARLIER}",
                large,
                large,
                Path("old"),
            ),
            compare(
                "a workbook of 100,000 rows",
                "its CSV",
                aggregate("sheet.xlsx"),
                aggregate("sheet.csv"),
            ),
            compare(
                "1,200 votes",
                "importing pandas and scikit-learn",
                small,
                ["-c", "import pandas, sklearn"],
            ),
        ]
    write_table("command", pd.DataFrame(rows), digits=2)


if __name__ == "__main__":
    main()
