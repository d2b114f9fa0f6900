import krippendorff
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import UndefinedMetricWarning
from statsmodels.stats import inter_rater

from skcrowd import Votes
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import InputError, InputWarning
from skcrowd.metrics import agreement_interval, fleiss_kappa, krippendorff_alpha

approx = pytest.approx
LEVELS = ["nominal", "ordinal", "interval", "ratio"]


def ratings(seed, n_items=60):
    rng = np.random.default_rng(seed)
    matrix = (
        rng.integers(4, size=(n_items, 1)) + rng.integers(3, size=(n_items, 5))
    ) ** 2.0
    matrix[rng.random(matrix.shape) < 0.2 * seed] = np.nan
    return matrix


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("seed", range(4))
def test_alpha_equals_the_krippendorff_package(level, seed):
    matrix = ratings(seed)
    expected = krippendorff.alpha(matrix.T, level_of_measurement=level)
    assert krippendorff_alpha(matrix, level=level) == approx(expected)


@pytest.mark.parametrize("level", LEVELS[1:])
@pytest.mark.parametrize(("offset", "spread"), [(0, 3), (1e4, 0.5)])
def test_alpha_of_continuous_scores_from_three_judges(level, offset, spread):
    rng = np.random.default_rng(0)
    logs = spread * rng.normal(size=(12, 1)) + rng.normal(0, 0.3, (12, 3))
    matrix = offset + np.exp(logs)
    expected = krippendorff.alpha(matrix.T, level_of_measurement=level)
    assert krippendorff_alpha(matrix, level=level) == approx(expected, abs=1e-5)


def test_alpha_needs_no_table_of_all_pairs_of_values():
    rng = np.random.default_rng(0)
    matrix = 100 + rng.normal(0, 3, (20_000, 1)) + rng.normal(size=(20_000, 4))
    for level in LEVELS[1:]:
        assert krippendorff_alpha(matrix, level=level) == approx(0.9, abs=0.02)


@pytest.mark.parametrize("level", ["ordinal", "interval"])
def test_text_needs_an_order_of_its_own_or_the_votes(level):
    ranks = np.random.default_rng(0).integers(3, size=(30, 4))
    order = ["low", "mid", "high"]
    words = np.array(order)[ranks]
    expected = approx(krippendorff_alpha(ranks, level=level))
    assert krippendorff_alpha(words, level=level, order=order) == expected
    assert krippendorff_alpha(Votes(words, order=order), level=level) == expected
    with pytest.raises(InputError, match="no natural order"):
        krippendorff_alpha(words, level=level)


@pytest.mark.parametrize("votes", [[["a", "b"]], [[-2, 3]]])
def test_the_ratio_level_needs_numbers_from_zero(votes):
    with pytest.raises(InputError, match="ratio level needs numbers"):
        krippendorff_alpha(votes, level="ratio")


def test_kappa_equals_statsmodels_and_a_count_table_is_not_misread_silently():
    votes = make_crowd(np.arange(90) % 3, 20, votes_per_item=4, random_state=0)
    table, _ = inter_rater.aggregate_raters(votes.to_long()[2].reshape(-1, 4))
    expected = approx(inter_rater.fleiss_kappa(table))
    assert fleiss_kappa(votes) == expected
    assert fleiss_kappa(table, counts=True) == expected
    assert agreement_interval(table, measure="kappa", counts=True).estimate == expected
    with pytest.warns(InputWarning, match="table of counts"):
        as_votes = fleiss_kappa(pd.DataFrame(table))
    assert fleiss_kappa(table, counts=False) == as_votes
    with pytest.raises(InputError, match="whole numbers"):
        fleiss_kappa(table / 4, counts=True)


@pytest.mark.parametrize("level", LEVELS)
def test_a_resample_equals_alpha_on_the_items_drawn(level):
    matrix = ratings(0)
    rows = np.random.RandomState(0).randint(60, size=60)
    drawn = agreement_interval(matrix, level=level, n_resamples=1, random_state=0)
    assert drawn.lower == approx(krippendorff_alpha(matrix[rows], level=level))
    assert drawn.estimate == krippendorff_alpha(matrix, level=level)


@pytest.mark.parametrize("measure", ["alpha", "kappa"])
def test_intervals_cover_the_agreement_of_the_population(measure):
    # Two workers who are right 4 times in 5 agree (2 * 0.8 - 1)^2 beyond chance.
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        votes = rng.integers(2, size=(100, 1)) ^ (rng.random((100, 4)) < 0.2)
        interval = agreement_interval(
            votes, measure=measure, delta=0.2, n_resamples=60, random_state=0
        )
        covered.append(interval.lower <= 0.36 <= interval.upper)
    assert 0.65 < np.mean(covered) < 0.95


@pytest.mark.parametrize(
    "measure", [fleiss_kappa, krippendorff_alpha, lambda v: agreement_interval(v).upper]
)
@pytest.mark.parametrize("votes", [[[1, 1], [1, 1]], [[0, None], [None, 1]]])
def test_undefined_agreement(measure, votes):
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(measure(votes))
