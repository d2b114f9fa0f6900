"""Systems: do the intervals and the gate hold, how narrow are they, and how fast?

Pass "real", "simulated", "gate", "turns" or "speed" to write only that table.
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from _common import DATA, best_time, write_tables
from joblib import Parallel, delayed
from scipy import special, stats

from skcrowd import Job
from skcrowd.io import read_comparisons
from skcrowd.ranking import leaderboard

N_DRAWS, N_PROMPTS, N_CHECKED = 100, 400, 40
LIMITS = ["difference_lower", "difference_upper"]


def in_parallel(function, cases):
    runs = (delayed(function)(case, seed) for case in cases for seed in range(N_DRAWS))
    return pd.DataFrame([row for rows in Parallel(-1)(runs) for row in rows])


def compare(rows, gold=None, **options):
    warnings.simplefilter("ignore")
    if gold is not None:
        options |= {"gold": gold, "assume_random": True}
    return Job(rows, system="system", prompt="prompt", baseline="A", **options).run()


def long(grades, name="label"):
    """Lay out an array of (prompts, systems) or (prompts, systems, judges)."""
    levels = [
        range(len(grades)),
        [*"ABC"][: grades.shape[1]],
        *map(range, grades.shape[2:]),
    ]
    index = pd.MultiIndex.from_product(
        levels, names=["prompt", "system", "judge"][: grades.ndim]
    )
    return pd.Series(grades.ravel(), index, name=name).reset_index()


def one_real(name, seed):
    from truescore.compare import ppi_compare

    folder, rng = DATA / "systems" / name, np.random.default_rng(seed)
    truth = pd.read_csv(folder / "truth.csv").pivot(index="prompt", columns="system")
    judges = pd.read_csv(folder / "judges.csv")
    judges = judges.pivot(index="prompt", columns=["system", "judge"]).sort_index(
        axis=1
    )
    systems = rng.choice(truth.shape[1], 3, replace=False)
    prompts = rng.integers(len(truth), size=N_PROMPTS)
    grades = judges.to_numpy().reshape(*truth.shape, -1)[prompts][:, systems]
    truth = truth.sort_index(axis=1).to_numpy()[:, systems]
    gold, means = truth[prompts[:N_CHECKED]], grades.mean(axis=2)
    peer = ppi_compare(
        means[:, 1], means[:, 0], gold[:, 1], gold[:, 0], range(N_CHECKED)
    )
    limits = {
        "judges alone": compare(long(grades)).systems[LIMITS].iloc[1],
        "checked prompts alone": stats.ttest_rel(
            gold[:, 1], gold[:, 0]
        ).confidence_interval(),
        "truescore": (peer.low, peer.high),
        "skcrowd": compare(long(grades), long(gold, "gold")).systems[LIMITS].iloc[1],
    }
    true = np.mean(truth[:, 1] - truth[:, 0])
    return [
        {
            "set": name,
            "method": method,
            "coverage": low <= true <= high,
            "width": high - low,
        }
        for method, (low, high) in limits.items()
    ]


def real_table():
    table = in_parallel(one_real, ["coherence", "fluency"])
    table = table.groupby(["set", "method"], sort=False).mean()
    alone = table["width"].xs("checked prompts alone", level="method")
    return table.assign(
        **{"against the checked alone": table["width"].div(alone, level="set")}
    )


def passes(rng, n_prompts, levels):
    """Return true passes, and three judges who err in 10% and are soft on system B."""
    chance = special.expit(np.add(levels, rng.normal(size=(n_prompts, 1))))
    truth = rng.random(chance.shape) < chance
    seen = truth | ((rng.random(truth.shape) < 0.3) & (np.arange(truth.shape[1]) == 1))
    return truth.astype(int), (
        seen[..., None] ^ (rng.random((*truth.shape, 3)) < 0.1)
    ).astype(int)


# The systems' log odds of a pass, and the number of checked prompts.
SCENARIOS = {
    "pass rates near 50%, 40 checked": ((0, 0.4), 40),
    "pass rates near 95%, 40 checked": ((3, 4), 40),
    "pass rates near 50%, 10 checked": ((0, 0.4), 10),
    "pass rates near 50%, all 400 checked": ((0, 0.4), 400),
}


def one_simulated(name, seed):
    (levels, n_checked), rng = SCENARIOS[name], np.random.default_rng(seed)
    truth, grades = passes(rng, N_PROMPTS, levels)
    row = compare(long(grades), long(truth[:n_checked], "gold")).systems.iloc[1]
    true = [
        stats.norm.expect(lambda z, level=level: special.expit(level + z))
        for level in levels
    ]
    low, high = row[LIMITS]
    return [
        {
            "scenario": name,
            "the mean is covered": row["lower"] <= true[1] <= row["upper"],
            "the difference is covered": low <= true[1] - true[0] <= high,
            "its width": high - low,
        }
    ]


def simulated_table():
    return in_parallel(one_simulated, SCENARIOS).groupby("scenario", sort=False).mean()


# The number of systems and of slices, the checked prompts, and a fall on one slice.
GATES = {
    "2 equal systems": (2, 1, 0, 0),
    "3 equal systems, 8 slices": (3, 8, 0, 0),
    "3 equal systems, 8 slices, biased judges, 40 checked": (3, 8, 40, 0),
    "one system falls by a grade on 1 slice of 8": (3, 8, 0, 1),
    "the same, with biased judges and 40 checked": (3, 8, 40, 1),
    "the same, with 80 checked": (3, 8, 80, 1),
}


def one_gate(name, seed):
    (n_systems, n_slices, n_checked, fall), rng = (
        GATES[name],
        np.random.default_rng(seed),
    )
    quality = rng.normal(3, 0.7, (N_PROMPTS, 1)) + rng.normal(
        0, 0.7, (N_PROMPTS, n_systems)
    )
    quality[::n_slices, 1] -= fall
    bias = 0.5 + 0.5 * (np.arange(N_PROMPTS) % n_slices == 1)
    seen = quality - np.outer(bias, np.arange(n_systems) == 1) * bool(n_checked)
    grades = rng.normal(seen[..., None], 0.6, (*seen.shape, 3)).round().clip(1, 5)
    rows = long(grades).eval(f"slice = prompt % {n_slices}")
    gold = long(quality[:n_checked].round().clip(1, 5), "gold") if n_checked else None
    group = "slice" if n_slices > 1 else None
    result = compare(rows, gold, group=group, fail_if_worse=0)
    return [{"scenario": name, "the gate fails": result.has_regression}]


def gate_table():
    return in_parallel(one_gate, GATES).groupby("scenario", sort=False).mean()


def one_turns(_, seed):
    """Four equal models meet on 80 questions. An answer's luck lasts two turns."""
    warnings.simplefilter("ignore")
    rng, (left, right) = np.random.default_rng(seed), np.triu_indices(4, 1)
    luck = rng.normal(0, 1.5, (80, 4))
    question, turn, pair = np.indices((80, 2, len(left))).reshape(3, -1)
    chance = special.expit(luck[question, left[pair]] - luck[question, right[pair]])
    names, columns = np.array([*"abcd"]), {"question_id": question, "turn": turn + 1}
    rows = pd.DataFrame(
        columns | {"model_a": names[left[pair]], "model_b": names[right[pair]]}
    )
    rows["winner"] = np.where(rng.random(len(rows)) < chance, "model_a", "model_b")
    people = read_comparisons(rows)
    board = leaderboard(people, humans=people)
    return [
        {
            "what": "four equal models, two turns a question",
            "scores are covered": np.mean(
                (board["lower"] <= 0) & (board["upper"] >= 0)
            ),
            "people's win rates are covered": board.eval(
                "win_rate_lower <= 0.5 <= win_rate_upper"
            ).mean(),
        }
    ]


def turns_table():
    return in_parallel(one_turns, [None]).groupby("what").mean()


def speed_table():
    """Time both commands on a million grades: 67,000 prompts, 3 systems, 5 judges."""
    rng, found = np.random.default_rng(0), []
    seen = rng.normal(rng.normal(3, 1, (66_667, 3, 1)), 0.7, (66_667, 3, 5))
    kinds = {
        "pass or fail": np.where(seen > 3, "pass", "fail"),
        "grades, 1 to 5": seen.round().clip(1, 5).astype(int),
        "scores, 0 to 100": (20 * seen - 10).round().clip(0, 100).astype(int),
    }
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "grades.csv"), Path(folder, "out.csv")

        def seconds(name, *flags):
            command = [
                sys.executable,
                "-m",
                "skcrowd",
                name,
                source,
                "-o",
                output,
                *flags,
            ]
            return best_time(
                lambda: subprocess.run(command, check=True, capture_output=True)
            )

        for kind, grades in kinds.items():
            long(grades).to_csv(source, index=False)
            plain = seconds("aggregate", "--item", "prompt", "--item", "system")
            found.append((kind, plain, own := seconds("compare"), own / plain))
    columns = ["grades", "aggregate, s", "compare, s", "ratio"]
    return pd.DataFrame(found, columns=columns).set_index("grades")


if __name__ == "__main__":
    write_tables(
        "systems",
        real=real_table,
        simulated=simulated_table,
        gate=gate_table,
        turns=turns_table,
        speed=speed_table,
    )
