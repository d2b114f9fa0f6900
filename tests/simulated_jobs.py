"""A small simulated job of each kind, with its truth and an expert who knows it."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from skcrowd import Job

N, WORKERS = 240, "abc"
WORDS = ["Ada", "flew", "from", "Oslo", "to", "Rome", "with", "Bob"]
TEXT = " ".join(WORDS)
OFFSETS = [(TEXT.index(word), TEXT.index(word) + len(word)) for word in WORDS]


@dataclass
class Case:
    """A job whose answers are values; each subclass simulates and scores one kind."""

    options: dict = field(default_factory=dict)
    keys = ("item",)
    flags = ()

    def __post_init__(self):
        self.rng = rng = np.random.default_rng(0)
        self.truth = [self.random_answer() for _ in range(N)]
        # A third of the items are hard, so that disagreement tells where errors are.
        rows = [
            {"item": item, "worker": worker} | row
            for item, right in enumerate(self.truth)
            for worker in WORKERS
            for row in self.rows(
                self.random_answer() if item % 3 == 0 and rng.random() < 0.6 else right
            )
        ]
        self.source = pd.DataFrame(rows)

    def rows(self, answer):
        return [{"label": answer}]

    def item_of(self, sheet):
        return sheet["item"]

    def right_answers(self, items):
        return pd.DataFrame({"item": items, "gold": [self.truth[i] for i in items]})

    def filled(self, sheet):
        """Answer in the sheet itself, as an expert would."""
        column = "known" if "known" in sheet else "gold"
        return sheet.assign(**{column: [self.truth[i] for i in self.item_of(sheet)]})

    def delivered(self, table):
        return table["label"].tolist()

    def loss(self, given, right):
        return given != right

    def losses(self, result):
        pairs = zip(self.delivered(result.delivered), self.truth, strict=True)
        return np.array([self.loss(*pair) for pair in pairs], float)


class Classes(Case):
    def random_answer(self):
        return str(self.rng.choice(["cat", "dog", "owl"]))


class Grades(Case):
    flags = ("--kind", "grades")

    def random_answer(self):
        return int(self.rng.integers(1, 6))


class Scores(Case):
    flags = ("--kind", "scores")

    def random_answer(self):
        return round(self.rng.uniform(0, 50), 1)

    def loss(self, given, right):
        return abs(given - right) / np.ptp(self.source["label"])


class MultiSelect(Case):
    def random_answer(self):
        options = self.rng.choice(
            ["late", "lost", "rude"], self.rng.integers(1, 3), False
        )
        return "|".join(sorted(options))


class Comparisons(Case):
    def __post_init__(self):
        super().__post_init__()
        self.source = self.source.rename(columns={"item": "prompt"})

    def random_answer(self):
        return str(self.rng.choice(["x", "y"]))

    def rows(self, answer):
        left, right = self.rng.permutation(["x", "y"])
        return [{"left": left, "right": right, "winner": answer}]

    def item_of(self, sheet):
        return sheet["prompt"]

    def right_answers(self, items):
        sides = ["right" if self.truth[item] == "x" else "left" for item in items]
        return pd.DataFrame({"prompt": items, "left": "y", "right": "x", "gold": sides})

    def delivered(self, table):
        return [row.get(row["winner"]) for row in table.to_dict("records")]


class Marks(Case):
    """An answer is a set of places, and has a row for each."""

    def random_answer(self):
        return frozenset(self.rng.choice(len(WORDS), 2, replace=False).tolist())

    def rows(self, answer):
        return [self.mark(place) for place in sorted(answer)]

    def right_answers(self, items):
        rows = [{"item": i} | row for i in items for row in self.rows(self.truth[i])]
        return pd.DataFrame(rows).drop(columns="text", errors="ignore")

    def filled(self, sheet):
        right = self.right_answers(sheet["item"].unique())
        if "checked" not in sheet:
            return right
        # What is right gets a tick, and what is wrong gets other rows.
        proposed = self.delivered(sheet[sheet[self.first] != "none"])
        is_right = sheet["item"].map(lambda item: proposed[item] == self.truth[item])
        right = right[right["item"].isin(sheet["item"][~is_right])]
        return pd.concat([sheet[is_right].assign(checked="x"), right])

    def delivered(self, table):
        places = table[self.first].astype(float).map(self.place).groupby(table["item"])
        found = places.agg(frozenset).to_dict()
        return [found.get(item, frozenset()) for item in range(N)]

    def loss(self, given, right):
        return 1 - 2 * len(given & right) / (len(given) + len(right))


class Spans(Marks):
    first = "start"

    def mark(self, place):
        start, end = OFFSETS[place]
        return {"text": TEXT, "start": start, "end": end, "label": "NAME"}

    def place(self, start):
        return [each for each, _ in OFFSETS].index(start)


class Boxes(Marks):
    first = "x0"

    def mark(self, place):
        return {"x0": 20.5 * place, "y0": 0, "x1": 20.5 * place + 10, "y1": 10}

    def place(self, x0):
        return round(x0 / 20.5)


class Text(Case):
    def random_answer(self):
        # Each word has one place, so the word errors are the places that differ.
        return " ".join(f"{word}{self.rng.integers(9)}" for word in WORDS[:4])

    def rows(self, answer):
        return [{"text": answer}]

    def filled(self, sheet):
        if "checked" not in sheet:
            return super().filled(sheet)
        right = sheet["item"].map(self.truth.__getitem__)
        return sheet.assign(
            text=right, checked=np.where(sheet["text"] == right, "x", "")
        )

    def delivered(self, table):
        return table["text"].tolist()

    def loss(self, given, right):
        return 1 - len({*given.split()} & {*right.split()}) / 4


def run(case, **options):
    return Job(case.source, **case.options, **options).run()
