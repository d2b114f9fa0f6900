"""The papers' results, against their formulas and against exact enumeration."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.special import logit

from skcrowd import bounds
from skcrowd.bounds import hyperplane_bound, map_bound, required_margins

approx = pytest.approx


def outcomes(sensitivity, specificity, sampling):
    """Every vote pattern on one item, with its chance under each class."""
    z = np.array(list(product([-1, 0, 1], repeat=len(sensitivity))))

    def chance(right, accuracy):
        voted = sampling * np.where(z == right, accuracy, 1 - accuracy)
        return np.where(z == 0, 1 - sampling, voted).prod(axis=1)

    return z, chance(1, sensitivity), chance(-1, specificity)


def random_crowd(seed):
    """Weights that mostly suit the workers or, for odd seeds, mostly oppose them."""
    rng = np.random.default_rng(seed)
    accuracy = rng.beta(0.5, 0.5, 6)
    sensitivity, specificity = (accuracy + rng.normal(0, 0.1, (2, 6))).clip(0, 1)
    weights = (-1) ** seed * (2 * accuracy - 1 + rng.normal(0, 0.3, 6))
    return (
        sensitivity,
        specificity,
        weights,
        rng.normal(0, 0.3),
        rng.uniform(0.5, 1, (4, 6)),
    )


def test_reference_values():
    bound = hyperplane_bound([0.8] * 11, [0.8] * 11, sampling=0.8)
    assert (bound.t1, bound.mean_upper) == approx((1.591980, 0.281619), abs=1e-6)
    assert bound.probability_within(0.35, 300) == approx(0.963821, abs=1e-6)
    assert bound.upper(0.05, 300) == approx(0.346518, abs=1e-6)
    assert required_margins(0.1, 0.05, 300)[0] == approx(2.601979, abs=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_theorems_1_6_and_7(seed):
    sensitivity, specificity, weights, shift, sampling = random_crowd(seed)
    bound = hyperplane_bound(
        sensitivity, specificity, weights=weights, shift=shift, sampling=sampling
    )
    errors = []
    for q in sampling:
        z, positive, negative = outcomes(sensitivity, specificity, q)
        margin = z @ weights + shift
        errors.append([positive[margin <= 0].sum(), negative[margin >= 0].sum()])
    assert bound.mean_upper < 1 or bound.mean_lower > 0 or bound.t1 <= 0 <= bound.t2
    for error in np.transpose(errors):
        assert (bound.item_lower <= error + 1e-12).all()
        assert (error <= bound.item_upper + 1e-12).all()
        assert bound.mean_lower - 1e-12 <= error.mean() <= bound.mean_upper + 1e-12
        pmf, rates = np.ones(1), np.arange(41) / 40
        for chance in error.repeat(10):
            pmf = np.convolve(pmf, [1 - chance, chance])
        for epsilon in (0.05, 0.31, 0.62, 0.9):
            within = pmf[rates <= epsilon].sum()
            assert bound.probability_within(epsilon, 40) <= within + 1e-12
            assert bound.probability_above(epsilon, 40) <= 1 - within + 1e-12
        assert pmf[rates > bound.upper(0.1, 40)].sum() <= 0.1
        assert pmf[rates < bound.lower(0.1, 40)].sum() <= 0.1


def test_the_random_crowds_reach_both_sides():
    found = [
        hyperplane_bound(a, b, weights=w, shift=s, sampling=q)
        for a, b, w, s, q in map(random_crowd, range(40))
    ]
    assert sum(bound.mean_upper < 0.7 for bound in found) >= 10
    assert sum(bound.mean_lower > 0.3 for bound in found) >= 10


def test_theorem_1_inverted():
    good, bad = (hyperplane_bound([w] * 15, w) for w in (0.8, 0.2))
    assert good.probability_within(good.upper(0.01, 50), 50) == approx(0.99)
    assert bad.probability_above(bad.lower(0.01, 50), 50) == approx(0.99)
    assert (bad.upper(0.01, 50), good.lower(0.01, 50)) == (1, 0)
    assert (good.probability_within(0.01, 50), good.probability_above(0.5, 50)) == (
        0,
        0,
    )
    assert good.upper(1e-9, 1) == 1


@pytest.mark.parametrize(("epsilon", "delta", "n"), [(0.1, 0.05, 300), (0.4, 0.01, 30)])
def test_theorem_2_and_corollary_3(epsilon, delta, n):
    m, q = 201, 0.7
    a = stats.entropy([epsilon, 1 - epsilon]) + np.log(1 / delta) / n
    log_c, log_g = np.log1p(np.exp([a / epsilon, a / (1 - epsilon)]))
    high, low = 0.5 + np.sqrt(log_c / 2 / m) / q, 0.5 - np.sqrt(log_g / 2 / m) / q
    good = hyperplane_bound([high] * m, 0.99, sampling=q)
    bad = hyperplane_bound([low] * m, 0.01, sampling=q)
    assert required_margins(epsilon, delta, n) == approx((good.t1, bad.t2))
    assert good.probability_within(epsilon, n) >= 1 - delta
    assert bad.probability_above(epsilon, n) > 1 - delta


def test_corollary_4():
    w, _, alpha, _, q = random_crowd(0)
    margins = q @ (alpha / np.linalg.norm(alpha) * (2 * w - 1))
    for sampling in (q, sparse.csr_array(q)):
        bound = hyperplane_bound(w, w, weights=alpha, sampling=sampling)
        assert (bound.t1, bound.t2) == approx((margins.min(), margins.max()))


def test_corollaries_5_and_9():
    w, q = np.linspace(0.6, 0.95, 20), 0.9
    psi = np.exp(-2 * 20 * q**2 * (w.mean() - 0.5) ** 2)
    bound = hyperplane_bound(w, w, sampling=q)
    assert bound.mean_upper == approx(psi)
    assert hyperplane_bound(1 - w, 1 - w, sampling=q).mean_lower == approx(1 - psi)
    divergence = stats.entropy([0.15, 0.85], [psi, 1 - psi])
    assert bound.probability_within(0.15, 99) == approx(1 - np.exp(-99 * divergence))


def test_corollary_8():
    """The lower side takes the maximum, where the paper prints the minimum."""
    assert hyperplane_bound([0.7] * 51, 0.9).mean_upper == approx(np.exp(-102 * 0.2**2))
    lower = hyperplane_bound([0.45] * 51, 0.05).mean_lower
    error = 0.9 * stats.binom.cdf(25, 51, 0.45) + 0.1 * stats.binom.cdf(25, 51, 0.05)
    assert lower == approx(1 - np.exp(-102 * 0.05**2))
    assert lower < error < 1 - np.exp(-102 * 0.45**2)


@pytest.mark.parametrize("seed", range(20))
def test_theorem_10(seed):
    sensitivity, specificity, _, shift, sampling = random_crowd(seed)
    share = 0.5 + shift / 2
    bound = map_bound(sensitivity, specificity, prevalence=share, sampling=sampling)
    for q, upper in zip(sampling, bound.item_upper, strict=True):
        _, positive, negative = outcomes(sensitivity, specificity, q)
        error = np.minimum(share * positive, (1 - share) * negative).sum()
        assert bound.mean_lower <= error <= upper <= bound.mean_upper


def test_theorem_10_agrees_with_its_proof():
    u, nu = np.log(0.9 / 0.3), np.log(0.1 / 0.7)
    margin = 9 * min(0.9 * u + 0.1 * nu, -0.3 * u - 0.7 * nu)
    expected = np.exp(-2 * margin**2 / (9 * (u - nu) ** 2))
    assert map_bound([0.9] * 9, 0.7).mean_upper == approx(expected)


def test_equations_19_and_20():
    w, q = np.array([0.9, 0.3, 0.7, 0.8]), np.array([[1, 0.5, 0.2, 1], [0.6] * 4])
    nu, a = logit(w), abs(logit(0.3))
    bound, margins = map_bound(w, w, prevalence=0.3, sampling=q), q @ (nu * (2 * w - 1))
    expected = np.array([margins.min() - a, margins.max() + a]) / np.linalg.norm(nu)
    assert_allclose([bound.t1, bound.t2], expected)


def test_equation_21():
    rng = np.random.default_rng(0)
    w = rng.random(8)
    best = hyperplane_bound(w, w, weights=2 * w - 1).t1
    for *change, shift in rng.normal(0, 0.1, (200, 9)):
        assert hyperplane_bound(w, w, weights=2 * w - 1 + change, shift=shift).t1 < best


@pytest.mark.parametrize("rates", list(product([0, 0.5, 1], repeat=3)))
def test_extreme_rates_give_no_nan(rates):
    sensitivity, specificity, third = rates
    for bound in (
        hyperplane_bound([sensitivity] * 3, specificity, weights=third),
        map_bound([sensitivity] * 3, specificity, prevalence=third),
    ):
        assert np.isfinite([bound.t1, bound.t2]).all()
        assert 0 <= bound.lower(0.05, 10) <= bound.upper(0.05, 10) <= 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hyperplane_bound([0.8] * 3, [0.8] * 2), "one entry a worker"),
        (lambda: hyperplane_bound([0.8] * 3, 0.8, sampling=np.ones((3, 5))), "items x"),
        (lambda: hyperplane_bound([], []), "one entry a worker"),
        (lambda: hyperplane_bound([80], [80]), "between 0 and 1"),
        (lambda: hyperplane_bound([0.8], [0.8]).upper(5, 10), "delta"),
        (lambda: map_bound([0.8], [0.8], prevalence=np.nan), "prevalence"),
        (lambda: bounds.votes_needed(0.5, 0.1, n_items=10), "chance"),
        (lambda: bounds.estimate_noise_condition([0, 1, 1]), "hard labels"),
        (lambda: bounds.excess_error_bound(9, c=1, gamma=1, constants=[1]), "C3"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_theorem_4_1():
    def bound(n):
        return bounds.excess_error_bound(
            n, c=4, gamma=1, constants=(1, 2, 3), delta=0.1
        )

    assert bound(1000) == approx(4 * ((1 + 2 * 6.907755 + 3 * 2.302585) / 1000) ** 0.75)
    assert bound(2) == 1
    order = np.log10(bound(10**15) / bound(10**14))
    assert order == approx(bounds.convergence_rates(1)["fractional"], abs=0.03)


def test_rates():
    assert list(bounds.convergence_rates(0).values()) == [-0.5, -1, -0.5, -0.5]
    assert list(bounds.convergence_rates(6).values()) == [-2, -1, -0.5, -7 / 8]


@pytest.mark.parametrize("gamma", [0.5, 1, 3])
def test_noise_condition(gamma):
    rng = np.random.default_rng(0)
    scores = 0.5 + rng.choice([-0.5, 0.5], 200_000) * rng.power(gamma, 200_000)
    c, estimate = bounds.estimate_noise_condition(scores)
    assert estimate == approx(gamma, rel=0.05)
    assert c == approx(2**gamma, rel=0.5)
