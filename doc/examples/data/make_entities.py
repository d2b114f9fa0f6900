"""Simulate the job of spans that the manual shows, and an expert's two sheets."""

from pathlib import Path

import numpy as np
import pandas as pd

from skcrowd import Job

FOLDER = Path(__file__).parent
NAMES = {
    "ORG": ["Acme", "Northwind Traders", "Globex", "Initech"],
    "LOC": ["Oslo", "New York", "Lima", "Cape Town"],
}
rng = np.random.default_rng(0)
rows, truth = [], []
for item in range(300):
    org, place = (rng.choice(names) for names in NAMES.values())
    text = f"{org} opens an office in {place}."
    spans = [(0, len(org), "ORG"), (text.index(place), len(text) - 1, "LOC")]
    truth += [(item, *span) for span in spans]
    slip = rng.choice([0.03, 0.45], p=[0.8, 0.2])
    for worker in rng.choice(6, 3, replace=False):
        for start, end, label in spans:
            end -= int(rng.integers(1, 3)) * (rng.random() < slip)
            rows.append((item, f"w{worker + 1}", text, start, end, label))
marks = pd.DataFrame(rows, columns=["item", "worker", "text", "start", "end", "label"])
truth = pd.DataFrame(truth, columns=["item", "start", "end", "label"])
marks.to_csv(FOLDER / "entities.csv", index=False)

gold = Job(marks).sample(100)[["item"]].merge(truth)
gold.to_csv(FOLDER / "entities_checked.csv", index=False)
review = Job(marks, gold=gold, max_error=0.06).run().review
reviewed = review[["item"]].drop_duplicates().merge(truth)
reviewed.to_csv(FOLDER / "entities_reviewed.csv", index=False)
