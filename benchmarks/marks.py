"""Spans, boxes and text: accuracy, the audit's coverage, speed and scaling.

Name the parts to run, or none for all: accuracy, audit, speed, scale. Settings were
chosen on every other item of each set, and "held out" is the rest.
"""

import re
import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from _common import DATA, write_table
from rapidfuzz.distance import Levenshtein

from skcrowd import MajorityVote
from skcrowd.aggregation import BoxAggregator, SpanAggregator, TextAggregator
from skcrowd.audit import audit_boxes, audit_spans, audit_texts

Job = tuple[pd.DataFrame, pd.DataFrame | None, pd.DataFrame]  # marks, seen, truth
N_CHECKED, N_DRAWS = 50, 300


def load(folder: str, name: str) -> Job:
    def read(stem: str) -> pd.DataFrame:
        return pd.read_csv(DATA / folder / f"{stem}.csv", keep_default_na=False)

    return read(name), None if name == "texts" else read("seen"), read("truth")


def simulate_passages(seed: int, n_items: int = 300, n_per_item: int = 5) -> Job:
    """Workers miss passages, fall for decoys, and each has a habit with the ends."""
    rng, n_workers = np.random.default_rng(seed), 40
    recall, gullibility = rng.beta(4, 2, n_workers), rng.exponential(0.12, n_workers)
    slack, jitter = (
        rng.normal(-0.05, 0.25, n_workers),
        rng.uniform(0.05, 0.3, n_workers),
    )
    marks, seen, truth = [], [], []
    for item in range(n_items):
        lengths = rng.lognormal(2.8, 0.6, rng.integers(1, 5)).astype(int) + 3
        ends = np.cumsum(lengths + rng.integers(5, 80, len(lengths)))
        passages = list(zip(ends - lengths, ends, strict=True))
        decoys = [
            (at, at + rng.integers(5, 25)) for at in rng.integers(ends[-1], size=3)
        ]
        truth += [(item, *passage) for passage in passages]
        for worker in rng.choice(n_workers, n_per_item, replace=False):
            seen.append((item, worker))
            is_marked = np.zeros(2 * ends[-1] + 50, dtype=int)
            for start, end in passages + decoys:
                chances = recall if (start, end) in passages else gullibility
                if rng.random() < chances[worker]:
                    more = (end - start) * rng.normal(slack[worker], jitter[worker], 2)
                    start, end = np.maximum([start - more[0], end + more[1]], 0)
                    is_marked[round(start) : round(end)] = 1
            edges = np.flatnonzero(np.diff(is_marked, prepend=0, append=0))
            marks += [(item, worker, *span) for span in edges.reshape(-1, 2)]
    return (
        pd.DataFrame(marks, columns=["item", "worker", "start", "end"]),
        pd.DataFrame(seen, columns=["item", "worker"]),
        pd.DataFrame(truth, columns=["item", "start", "end"]),
    )


def words(text: str) -> list[str]:
    return re.sub(r"[^\w\s']", "", text.lower()).split()


def mean_word_error(result: pd.DataFrame, truth: pd.DataFrame) -> float:
    """The published measure: each item's word error rate, averaged."""
    found = result.set_index("item").text[truth["item"]]
    pairs = zip(map(words, found), map(words, truth.text), strict=True)
    return float(np.mean([Levenshtein.distance(a, b) / len(b) for a, b in pairs]))


def rover(texts: pd.DataFrame) -> pd.DataFrame:
    from crowdkit.aggregation import ROVER

    result = ROVER(words, " ".join).fit_predict(texts.rename(columns={"item": "task"}))
    return pd.DataFrame({"item": result.index, "text": result.to_numpy()})


def accuracy() -> None:
    def exact(result: pd.DataFrame, truth: pd.DataFrame) -> float:
        return audit_spans(result, truth).f1.estimate

    def by_length(result: pd.DataFrame, truth: pd.DataFrame) -> float:
        return audit_spans(result, truth, match="overlap").f1.estimate

    def by_iou(result: pd.DataFrame, truth: pd.DataFrame) -> float:
        return audit_boxes(result, truth).f1.estimate

    def compare(name: str, measure: str, score: Callable, kind: type, job: Job) -> dict:
        marks, seen, truth = job
        if kind is TextAggregator:
            ours = kind().fit_predict(marks)
            simple = kind(method="medoid").fit_predict(marks)
        else:
            ours = kind().fit_predict(marks, seen=seen)
            simple = kind(MajorityVote()).fit_predict(marks, seen=seen)
        held_out = truth["item"].isin(np.unique(truth["item"])[1::2])
        return {
            "set": name,
            "measure": measure,
            "majority or medoid": score(simple, truth),
            "default": score(ours, truth),
            "held out": score(ours, truth[held_out]),
        }

    spans, error = SpanAggregator, mean_word_error
    rows = [
        ("conll_mturk", "exact F1", exact, spans, load("spans/conll_mturk", "spans")),
        ("simulated passages", "F1 by length", by_length, spans, simulate_passages(7)),
        (
            "braylan",
            "F1 at IoU 0.5",
            by_iou,
            BoxAggregator,
            load("boxes/braylan", "boxes"),
        ),
        *(
            (name, "word errors", error, TextAggregator, load(f"text/{name}", "texts"))
            for name in ("crowdspeech", "translations")
        ),
    ]
    write_table("marks_accuracy", pd.DataFrame([compare(*row) for row in rows]))


def real_jobs() -> dict[str, tuple[Callable, Job]]:
    def spans(marks: pd.DataFrame, seen: pd.DataFrame) -> pd.DataFrame:
        return SpanAggregator().fit_predict(marks, seen=seen)

    def boxes(marks: pd.DataFrame, seen: pd.DataFrame) -> pd.DataFrame:
        return BoxAggregator().fit_predict(marks, seen=seen)

    def texts(marks: pd.DataFrame, seen: None) -> pd.DataFrame:
        return TextAggregator().fit_predict(marks)

    return {
        "conll_mturk": (spans, load("spans/conll_mturk", "spans")),
        "simulated passages": (spans, simulate_passages(7)),
        "braylan": (boxes, load("boxes/braylan", "boxes")),
        "crowdspeech": (texts, load("text/crowdspeech", "texts")),
    }


def audit() -> None:
    def intervals(result: pd.DataFrame, gold: pd.DataFrame, items: np.ndarray) -> dict:
        result = result[result["item"].isin(gold["item"])]
        if "text" in gold:
            return {"word error rate": audit_texts(result, gold, items=items)}
        found = (audit_boxes if "x0" in gold else audit_spans)(
            result, gold, items=items
        )
        return {"precision": found.precision, "recall": found.recall}

    rng, rows = np.random.default_rng(0), []
    for name, (aggregate, (marks, seen, truth)) in real_jobs().items():
        if name.startswith("simulated"):
            continue
        result, items = aggregate(marks, seen), truth["item"].unique()
        samples = (rng.choice(items, N_CHECKED, replace=False) for _ in range(N_DRAWS))
        drawn = [
            intervals(result, truth[truth["item"].isin(s)], items) for s in samples
        ]
        for measure, whole in intervals(result, truth, items).items():
            lower, upper = np.array(
                [(d[measure].lower, d[measure].upper) for d in drawn]
            ).T
            covers = (lower <= whole.estimate) & (whole.estimate <= upper)
            rows.append(
                (name, measure, whole.estimate, covers.mean(), np.mean(upper - lower))
            )
    columns = ["set", "measure", "true", "coverage", "mean width"]
    write_table("marks_audit", pd.DataFrame(rows, columns=columns))


def speed() -> None:
    texts, _, truth = load("text/crowdspeech", "texts")
    # ROVER takes minutes on the whole set.
    texts, truth = (table[table["item"] % 10 == 0] for table in (texts, truth))
    rover(texts[:10])  # Imports are not timed.
    TextAggregator().fit(texts[:10])
    rows = []
    for name, aggregate in ("skcrowd", TextAggregator().fit_predict), ("ROVER", rover):
        start = time.perf_counter()
        result = aggregate(texts)
        rows.append((name, time.perf_counter() - start, mean_word_error(result, truth)))
    table = pd.DataFrame(rows, columns=["method", "seconds", "word errors"])
    table["times as fast"] = table.seconds.max() / table.seconds
    write_table("marks_speed", table)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, audit, speed)}
    for part in sys.argv[1:] or parts:
        parts[part]()
