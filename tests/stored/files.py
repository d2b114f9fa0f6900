"""Pickle what the readers return, with the release that is installed.

Usage: python tests/stored/files.py tests/stored/format-N-files
"""

import pickle
import sys
from pathlib import Path

import pandas as pd

from skcrowd.io import read_comparisons, read_marks, read_votes

if __name__ == "__main__":
    votes = {"item": [1, 1, 2, 2], "worker": [*"abab"]}
    votes["label"] = ["Kitten", "cat", "dog", ""]
    pairs = {"left": "p", "right": "q", "winner": ["left", "tie", "error"]}
    spans = {"page": 1, "worker": [*"ab"], "start": [0, 1], "end": 4, "sort": "x"}
    files = [
        read_votes(pd.DataFrame(votes), label_map={"Kitten": "cat"}),
        read_comparisons(pd.DataFrame(pairs)),
        read_marks(pd.DataFrame(spans), item="page", label="sort"),
    ]
    version = pd.__version__.partition(".")[0]
    Path(f"{sys.argv[1]}-pandas-{version}.pickle").write_bytes(pickle.dumps(files))
