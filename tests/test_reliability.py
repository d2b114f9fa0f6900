import krippendorff
import numpy as np
import pytest
from sklearn.exceptions import UndefinedMetricWarning
from statsmodels.stats import inter_rater

from skcrowd.datasets import make_crowd
from skcrowd.metrics import (
    fleiss_kappa,
    krippendorff_alpha,
)

approx = pytest.approx


@pytest.mark.parametrize("level", ["nominal", "ordinal"])
@pytest.mark.parametrize("seed", range(4))
def test_alpha_equals_the_krippendorff_package(level, seed):
    rng = np.random.default_rng(seed)
    matrix = (rng.integers(4, size=(60, 1)) + rng.integers(3, size=(60, 5))) ** 2.0
    matrix[rng.random(matrix.shape) < 0.2 * seed] = np.nan
    expected = krippendorff.alpha(matrix.T, level_of_measurement=level)
    assert krippendorff_alpha(matrix, level=level) == approx(expected)


def test_ordinal_text_needs_its_order():
    ranks = np.random.default_rng(0).integers(3, size=(30, 4))
    order = ["low", "mid", "high"]
    words = np.array(order)[ranks]
    expected = krippendorff_alpha(ranks, level="ordinal")
    assert krippendorff_alpha(words, level="ordinal", order=order) == approx(expected)
    with pytest.raises(ValueError, match="Pass order="):
        krippendorff_alpha(words, level="ordinal")


def test_kappa_equals_statsmodels():
    votes = make_crowd(np.arange(90) % 3, 20, votes_per_item=4, random_state=0)
    table, _ = inter_rater.aggregate_raters(votes.to_long()[2].reshape(-1, 4))
    assert fleiss_kappa(votes) == approx(inter_rater.fleiss_kappa(table))


@pytest.mark.parametrize("measure", [fleiss_kappa, krippendorff_alpha])
@pytest.mark.parametrize("votes", [[[1, 1], [1, 1]], [[0, None], [None, 1]]])
def test_undefined_agreement(measure, votes):
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(measure(votes))
