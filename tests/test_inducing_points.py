import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    DotProduct,
    Matern,
    WhiteKernel,
)
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import check_estimator

from skcrowd import InducingPointRegressor
from skcrowd._gp import _blocks, exact_held_out, fit_exact, inducing_held_out
from skcrowd._gp._kernel import MaternPlusLinear
from skcrowd._gp._tuning import negative_log_likelihood

pytestmark = pytest.mark.sklearn


def wave(n_rows, n_targets=None, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    y = 5 + np.sin(2 * X) + rng.normal(scale=0.1, size=X.shape)
    return X, y[:, 0] if n_targets is None else y[:, :n_targets] * [1, 10]


def test_scikit_learn_checks():
    check_estimator(InducingPointRegressor(), on_skip=None)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.csr_matrix])
def test_the_default_kernel_equals_its_spelling_in_scikit_learn(container):
    X, _ = wave(30)
    X[X < 0] = 0
    center, scale = np.array([1.0, 0, 2]), np.array([2.0, 1, 3])
    ours = MaternPlusLinear(center, scale, 0.7, 1.3, 0.2, 0.4)
    theirs = 0.7 * Matern(1.3, nu=1.5) + 0.4 * DotProduct(0) + WhiteKernel(0.2)
    U = (X - center) / scale
    assert_allclose(ours(container(X)), theirs(U), atol=1e-12)
    assert_allclose(ours(container(X), X[:5]), theirs(U, U[:5]), atol=1e-12)
    assert_allclose(ours(X[:5], container(X)), theirs(U[:5], U), atol=1e-12)
    assert_allclose(ours.diag(container(X)), theirs.diag(U))


def test_the_likelihood_equals_scikit_learns_and_its_gradient_is_right():
    X, Y = wave(40, 2)
    kernel, noise = MaternPlusLinear(np.zeros(3), np.ones(3)), np.linspace(0, 2, 40)
    theta = np.append(kernel.theta, np.log(0.5))

    def loss(theta):
        return negative_log_likelihood(theta, kernel, X, Y, noise)

    exact = GaussianProcessRegressor(kernel, alpha=0.5 * noise, optimizer=None).fit(
        X, Y
    )
    expected = -exact.log_marginal_likelihood_value_ / 2 - 20 * np.log(2 * np.pi)
    assert loss(theta)[0] == pytest.approx(expected)
    numeric = optimize.approx_fprime(theta, lambda theta: loss(theta)[0], 1e-6)
    assert_allclose(loss(theta)[1], numeric, rtol=1e-4)


@pytest.mark.parametrize("n_targets", [None, 2])
@pytest.mark.parametrize("relative_noise", [None, np.tile([1, 1, 20], 30)])
@pytest.mark.parametrize(
    ("kernel", "container"),
    [
        (None, np.asarray),
        (None, sparse.csr_array),
        (ConstantKernel() * RBF() + WhiteKernel(), np.asarray),
        (RBF(2, "fixed") + WhiteKernel(0.1, "fixed"), np.asarray),
    ],
)
def test_exact_when_every_row_is_inducing(kernel, container, relative_noise, n_targets):
    X, y = wave(90, n_targets)
    X[1] = X[0]
    model = InducingPointRegressor(kernel, random_state=0)
    model.fit(container(X), y, relative_noise=relative_noise)
    exact = GaussianProcessRegressor(
        model.kernel_, alpha=model.alpha_, optimizer=None, normalize_y=True
    ).fit(X, y)
    X_new = np.vstack([X[:10], wave(20, seed=1)[0]])
    assert_allclose(
        model.predict(container(X_new), return_std=True),
        exact.predict(X_new, return_std=True),
        atol=1e-4,
    )


def test_few_points_equal_the_textbook_projected_process():
    X, y = wave(120)
    model = InducingPointRegressor(n_inducing=15, random_state=0).fit(X, y)
    k, Z, X_new = model.kernel_, model.inducing_points_, wave(10, seed=1)[0]

    def unexplained(X):
        return k.diag(X) - np.diag(k(X, Z) @ np.linalg.solve(k(Z, Z), k(Z, X)))

    # Rasmussen and Williams, equations 8.26 and 8.27.
    noise = unexplained(X).mean()
    inverse = np.linalg.inv(noise * k(Z, Z) + k(Z, X) @ k(X, Z))
    mean = k(X_new, Z) @ inverse @ k(Z, X) @ (y - y.mean()) + y.mean()
    variance = unexplained(X_new) + noise * np.diag(k(X_new, Z) @ inverse @ k(Z, X_new))
    expected = mean, y.std() * np.sqrt(variance)
    assert_allclose(model.predict(X_new, return_std=True), expected, atol=1e-6)


def test_the_block_size_changes_nothing(monkeypatch):
    X, y = wave(100)

    def predictions():
        model = InducingPointRegressor(n_inducing=20, random_state=0)
        return model.fit(X, y).predict(X, return_std=True)

    expected = predictions()
    monkeypatch.setattr(_blocks, "BLOCK_ROWS", 7)
    assert_allclose(predictions(), expected, atol=1e-6)


def test_few_points_do_not_squeeze_the_linear_trend_of_sparse_rows():
    rng = np.random.default_rng(0)
    X = normalize(sparse.random(2500, 500, density=0.02, format="csr", random_state=0))
    trend = X @ rng.normal(size=(500, 2))
    y = trend[:2000] + rng.normal(scale=0.5, size=(2000, 2))
    ours = InducingPointRegressor(n_inducing=20, random_state=0).fit(X[:2000], y)
    ridge = Ridge().fit(X[:2000], y)
    assert (
        ours.score(X[2000:], trend[2000:]) > ridge.score(X[2000:], trend[2000:]) - 0.02
    )


def test_pandas_output_changes_nothing():
    X, y = wave(40)
    model = InducingPointRegressor(random_state=0)
    expected = model.fit(X, y).predict(X, return_std=True)
    with sklearn.config_context(transform_output="pandas"):
        assert_allclose(model.fit(X, y).predict(X, return_std=True), expected)


def test_held_out_means_equal_refits_without_the_row():
    X, Y = wave(25, 2)
    noise = np.linspace(1, 3, 25)
    process = fit_exact(X, Y, noise, np.random.RandomState(0))
    expected = [
        GaussianProcessRegressor(
            process.kernel_, alpha=process.alpha[rest], optimizer=None, normalize_y=True
        )
        .fit(X[rest], Y[rest])
        .predict(X[~rest])[0]
        for rest in ~np.eye(25, dtype=bool)
    ]
    assert_allclose(exact_held_out(process, Y), expected)
    inducing = InducingPointRegressor(random_state=0)
    assert_allclose(inducing_held_out(inducing, X, Y, noise), expected, atol=1e-4)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_with_few_points_a_held_out_mean_ignores_its_own_target(container, monkeypatch):
    X, y = wave(90)
    kernel = MaternPlusLinear(np.zeros(3), np.ones(3))
    monkeypatch.setattr(
        "skcrowd._gp._inducing_points.tune", lambda *_: (kernel, np.zeros(90))
    )
    model = InducingPointRegressor(n_inducing=30, random_state=0)
    before = inducing_held_out(model, container(X), y, None)[:, 0]
    assert np.corrcoef(before, y)[0, 1] > 0.6
    y[0] = 2 * y[1:].mean() - y[0]  # Mirrored, so that the targets keep their scale.
    moved = np.abs(inducing_held_out(model, container(X), y, None)[:, 0] - before)
    assert moved[0] < 1e-9
    assert moved.max() > 0.01


def test_relative_noise_is_learned_not_trusted():
    X, y = wave(300)
    noisy = np.arange(300) % 2 == 1
    corrupted = y + noisy * np.random.default_rng(1).normal(size=300)
    model = InducingPointRegressor(random_state=0)

    def extra_variance(y):
        return model.fit(X, y, relative_noise=noisy).alpha_[noisy].mean() * y.var()

    assert extra_variance(corrupted) == pytest.approx(1, rel=0.3)
    assert extra_variance(y) < 0.02


def test_a_kernel_with_no_noise_interpolates_duplicate_rows():
    X = np.repeat(np.linspace(0, 3, 50), 3).reshape(-1, 1)
    model = InducingPointRegressor(RBF(1, "fixed")).fit(X, np.sin(X[:, 0]))
    assert_allclose(model.predict(X), np.sin(X[:, 0]), atol=1e-3)


@pytest.mark.parametrize(
    ("params", "noise", "error", "message"),
    [
        ({"n_inducing": 0}, None, ValueError, "n_inducing` must be a whole number"),
        ({"kernel": "rbf"}, None, TypeError, "kernel must be None or a kernel"),
        ({"kernel": RBF()}, None, TypeError, "do not take sparse X"),
        ({}, [1, 2], ValueError, "one number for each of the 10 rows"),
        ({}, [-1] * 10, ValueError, "Negative values .* relative_noise"),
    ],
)
def test_bad_input(params, noise, error, message):
    X, y = wave(10)
    with pytest.raises(error, match=message):
        InducingPointRegressor(**params).fit(
            sparse.csr_array(X), y, relative_noise=noise
        )
