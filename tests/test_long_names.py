import re

import pandas as pd
import pytest

from skcrowd import Job
from skcrowd._utils import listed, shortened

# They differ at the start, in the middle and at the end.
NAMES = [f"{a}-{'x' * 40}-{b}-{'y' * 40}-{c}" for a in "ab" for b in "78" for c in "12"]


@pytest.mark.parametrize("width", [24, 60])
def test_names_that_are_cut_fit_and_stay_distinct(width):
    names = [*NAMES, *(f"{'x' * 50}{n}{'y' * 50}" for n in range(500))]
    cut = {shortened(name, width) for name in names}
    assert len(cut) == len(names)
    assert {len(name) for name in cut} == {width}
    assert shortened("z" * width, width) == "z" * width


def test_a_message_lists_distinct_names():
    assert len(set(listed(NAMES[:4]).split(", "))) == 4


def test_a_leaderboard_compares_no_name_with_itself():
    rows = [(a, b, "left") for a in NAMES for b in NAMES if a != b]
    text = str(Job(pd.DataFrame(rows, columns=["left", "right", "winner"])).run())
    assert len(set(re.findall(r"^  ('.*?')", text, re.MULTILINE))) == len(NAMES)
    pairs = re.findall(r"('[^']*') with ('[^']*')", text)
    assert pairs
    assert all(one != other for one, other in pairs)


def test_plots_name_each_row_and_class_differently():
    figure = pytest.importorskip("matplotlib.figure")
    from skcrowd.plot import IntervalDisplay, WorkerConfusionDisplay

    n = len(NAMES)
    for display in (
        IntervalDisplay(NAMES, [1] * n, [0] * n, [2] * n),
        WorkerConfusionDisplay([[1 / n] * n] * n, NAMES),
    ):
        ax = display.plot(figure.Figure().subplots()).ax_
        assert len({label.get_text() for label in ax.get_yticklabels()}) == n
