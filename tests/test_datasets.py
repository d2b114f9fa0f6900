import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skcrowd.datasets import _fetch, _sources, fetch_votes, make_crowd

FILES = {
    "label.csv": b"item,worker,label\n0,0,1\n0,0,1\n0,0,0\n1,1,0\n",
    "truth.csv": b"item,truth\n1,0\n",
}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serve a tiny set, "toy", on loopback, from `server.folder`."""
    folder = tmp_path / "remote" / "set"
    folder.mkdir(parents=True)
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    sums = [hashlib.sha256(content).hexdigest() for content in FILES.values()]
    handler = partial(SimpleHTTPRequestHandler, directory=folder.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as httpd:
        monkeypatch.setattr(_fetch, "BASE_URL", f"http://127.0.0.1:{httpd.server_port}")
        monkeypatch.setattr(
            _fetch, "SOURCES", {"toy": _sources.Source("set", "Toy", *sums)}
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SKCROWD_DATA", str(tmp_path / "cache"))
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        httpd.folder, httpd.cache = folder, tmp_path / "cache" / "toy"
        yield httpd
        httpd.shutdown()


def stop(server):
    server.shutdown()
    server.server_close()


def test_downloads_once(server):
    data = fetch_votes("toy")
    assert data.votes.votes_per_item.tolist() == [2, 1]
    assert_array_equal(data.gold, [np.nan, 0])
    assert {path.name: path.read_bytes() for path in server.cache.iterdir()} == FILES
    stop(server)
    assert fetch_votes("toy").votes.n_votes == 3


def test_a_damaged_cache_is_mended(server):
    fetch_votes("toy")
    (server.cache / "label.csv").write_text("item,worker,label\n0,0,1\n")
    with pytest.raises(OSError, match="download_if_missing"):
        fetch_votes("toy", download_if_missing=False)
    assert fetch_votes("toy").votes.n_votes == 3


def test_a_bad_download_is_not_kept(server):
    (server.folder / "label.csv").write_text("<html>Sign in</html>")
    with pytest.raises(OSError, match="checksum"):
        fetch_votes("toy")
    assert not list(server.cache.iterdir())


def test_offline(server):
    stop(server)
    with pytest.raises(OSError, match=r"offline, save that file as .*label\.csv"):
        fetch_votes("toy")
    with pytest.raises(ValueError, match=r"one of \['toy'\]"):
        fetch_votes("tyo")


def test_the_shared_folder_is_a_cache(shared):
    listed = pd.read_csv(shared / "votes" / "downloads.csv")
    assert set(listed.name) == set(_sources.SOURCES)
    for row in listed.itertuples():
        folder = _sources.SOURCES[row.name].folder
        assert row.url == f"{_sources.BASE_URL}/{folder}/{row.file}"
    sets = {
        name: fetch_votes(name, data_home=shared / "votes", download_if_missing=False)
        for name in _sources.SOURCES
    }
    assert (sets["rte"].votes.shape, sets["rte"].votes.n_votes) == ((800, 164), 8000)
    assert np.isfinite(sets["adult"].gold).sum() == 333


def test_simulated_votes_follow_their_model():
    truth = np.arange(30_000) % 3
    accuracy = [[0.9, 0.5, 0.7], [0.8] * 3, [0.8] * 3, [0.8] * 3]
    votes, confusion = make_crowd(
        truth,
        accuracy=accuracy,
        sampling=[1, 0.3, 0.5, 0.9],
        n_spammers=1,
        n_adversaries=1,
        return_confusion=True,
        random_state=0,
    )
    assert_allclose(
        confusion[:, 1],
        [[0.25, 0.5, 0.25], [0.1, 0.8, 0.1], [1 / 3] * 3, [0.1, 0.1, 0.8]],
    )
    assert_allclose(votes.votes_per_worker / 30_000, [1, 0.3, 0.5, 0.9], atol=0.01)
    items, workers, labels = votes.to_long()
    seen = np.zeros((4, 3, 3))
    np.add.at(seen, (workers, truth[items], labels), 1)
    assert_allclose(seen / seen.sum(axis=2, keepdims=True), confusion, atol=0.025)


def test_votes_per_item_draws_distinct_workers_evenly():
    votes = make_crowd([0, 1] * 5000, 5, votes_per_item=3, random_state=0)
    assert (np.diff(votes.to_long()[1].reshape(-1, 3)) > 0).all()
    assert_allclose(votes.votes_per_worker, 6000, rtol=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"accuracy": 80}, "between 0 and 1"),
        ({"accuracy": [0.8] * 3, "n_workers": 4}, "shape"),
        ({"n_spammers": 11}, "Add workers"),
        ({"votes_per_item": 11}, "no larger"),
        ({"votes_per_item": 2, "sampling": 0.5}, "without sampling"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        make_crowd([0, 1], **options)
