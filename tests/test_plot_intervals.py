import io
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skcrowd.plot import IntervalDisplay

matplotlib = pytest.importorskip("matplotlib")
pyplot = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def close_figures():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def test_a_table_is_drawn_row_by_row():
    table = pd.DataFrame(
        {"score": [2, 1, np.nan], "lower": [1, -np.inf, np.nan], "upper": [4, 3, None]},
        index=["a", "b", "failed"],
    )
    display = IntervalDisplay.from_table(table, "score", reference=-5)
    left, right = display.ax_.get_xlim()
    assert left < -5 < 4 < right
    first, second = display.intervals_.get_segments()[:2]
    assert_allclose([first, second], [[[1, 0], [4, 0]], [[left, 1], [3, 1]]])
    assert [name.get_text() for name in display.ax_.get_yticklabels()] == [*table.index]
    assert display.ax_.yaxis_inverted()


def test_forty_long_names_stay_apart_and_distinct():
    names = [f"{'a long name ' * 9}{n}" for n in range(40)]
    display = IntervalDisplay(names, *np.ones((3, 40))).plot()
    display.figure_.draw_without_rendering()
    labels = display.ax_.get_yticklabels()
    assert len({label.get_text() for label in labels}) == 40
    boxes = [label.get_window_extent() for label in labels]
    assert not any(above.overlaps(below) for above, below in pairwise(boxes))
    assert display.ax_.get_position().width > 0.4


def test_users_text_is_drawn_literally():
    display = IntervalDisplay(
        [r"$\a$"], [1], [0], [2], xlabel=r"$\b$", reference=1, reference_label=r"_$\c$"
    ).plot()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        display.figure_.savefig(file := io.StringIO(), format="svg")
    for text in (r">$\a$<", r">$\b$<", r">_$\c$<"):
        assert text in file.getvalue()


def test_columns_of_other_lengths_are_refused():
    with pytest.raises(ValueError, match="got 2 names"):
        IntervalDisplay("ab", [1, 2], [0], [3, 3]).plot()
