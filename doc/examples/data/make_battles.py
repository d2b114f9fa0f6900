"""Make battles.csv: simulated judges compare four made-up models, in both orders."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

QUALITY = {"atlas": 1.0, "birch": 0.3, "cedar": -0.3, "dune": -1.0}
USUAL_LENGTH = {"atlas": 400, "birch": 800, "cedar": 500, "dune": 500}
# Reliability, liking for the left, and liking for log length.
JUDGES = {"careful": (1.5, 0, 0), "hasty": (0.6, 1.2, 0.3), "wordy": (0.9, 0, 2)}

rng, rows = np.random.default_rng(0), []
for question in range(30):
    quality = {model: rng.normal(mean, 0.6) for model, mean in QUALITY.items()}
    size = {model: int(n * rng.lognormal(0, 0.4)) for model, n in USUAL_LENGTH.items()}
    for judge, (reliability, side, length) in JUDGES.items():
        for a, b in permutations(QUALITY, 2):
            lead = reliability * (quality[a] - quality[b]) + side + rng.logistic()
            lead += length * np.log(size[a] / size[b])
            winner = "tie" if abs(lead) < 0.2 else "a" if lead > 0 else "b"
            rows.append((question, judge, a, b, winner, size[a], size[b]))
columns = ["question_id", "judge", "model_a", "model_b", "winner"]
table = pd.DataFrame(rows, columns=[*columns, "length_a", "length_b"])
table.to_csv(Path(__file__).with_name("battles.csv"), index=False)
