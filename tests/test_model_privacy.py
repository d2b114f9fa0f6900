"""A saved job shows none of the items' words, whoever unzips it."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from skcrowd import Job, SoftLabelClassifier
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import InputError
from skcrowd.io import load_model, save_model

pytestmark = pytest.mark.sklearn
N = 120
TRUTH = np.arange(N) % 2
ITEMS = pd.DataFrame(
    {
        "item": [f"secret-{i}" for i in range(N)],
        "text": [f"secret{i}@x.org says secret{'ab'[t]}" for i, t in enumerate(TRUTH)],
        "chinese": [f"秘密{chr(0x4E00 + i)}{'好坏'[t]}" for i, t in enumerate(TRUTH)],
        "owner": [f"secret{i % 7}@x.org" for i in range(N)],
    }
)
VOTES = make_crowd(TRUTH[:100], 4, accuracy=0.9, random_state=0)
ROWS = pd.DataFrame(
    dict(zip(["item", "worker", "label"], VOTES.to_long(), strict=True))
)
ROWS = ROWS.assign(item="secret-" + ROWS["item"].astype(str), note="a secret")
KNOWN = pd.Series(TRUTH[:10], ITEMS["item"][:10])


def shows_words(path):
    """Search every member, as JSON and NumPy would spell the words."""
    with zipfile.ZipFile(path) as archive:
        content = b"".join(archive.read(name) for name in archive.namelist())
    codings = ["utf-8", "utf-32-le", "unicode_escape"]
    spellings = [word.encode(c) for word in ["secret", "秘密"] for c in codings]
    return any(each in content for each in [*spellings, b"u79d8"])


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def relabelled(model):
    """Label the items under other ids, so that no label comes from the record."""
    return Job(features=ITEMS.assign(item="new" + ITEMS["item"]), model=model).run()


def test_a_classifier_is_saved_without_words_and_predicts_the_same():
    result = Job(ROWS, features=ITEMS, known=KNOWN, keep="note").run()
    result.save_model("model")
    assert not shows_words("model")
    again = relabelled("model").labels
    assert_allclose(again["score_1"][100:], result.labels["score_1"][100:])
    model = load_model("model")
    assert model.predict(ITEMS).tolist() == again["label"].tolist()
    assert len(model[0].get_feature_names_out()) == model[-1].n_features_in_
    assert clone(model).fit(ITEMS[:100], VOTES).score(ITEMS, TRUTH) > 0.9


def test_an_earlier_releases_words_are_not_saved_again(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("skcrowd.job._classify.hash_words", lambda model: None)
        Job(ROWS, features=ITEMS).run().save_model("old")
    assert shows_words("old")
    before = relabelled("old")
    Job(ROWS, features=ITEMS, model="old").run().save_model("new")
    assert not shows_words("new")
    assert_frame_equal(relabelled("new").labels, before.labels)


def test_nor_are_those_of_a_pipeline_from_python():
    encoder = make_column_transformer(
        (TfidfVectorizer(ngram_range=(1, 2)), "text"), (OneHotEncoder(), ["owner"])
    )
    model = make_pipeline(encoder, SoftLabelClassifier(LogisticRegression()))
    save_model(model.fit(ITEMS[["text", "owner"]][:100], VOTES), "python")
    relabelled("python").save_model("again")
    assert (shows_words("python"), shows_words("again")) == (True, False)
    assert_allclose(
        load_model("again").predict_proba(ITEMS), model.predict_proba(ITEMS)
    )


@pytest.mark.parametrize(
    "aggregator", ["calibrated", "dawid-skene", "majority", "rating", "glad", "mace"]
)
def test_an_aggregator_is_saved_without_ids_or_kept_columns(aggregator):
    job = Job(ROWS, aggregator=aggregator, known=KNOWN, keep="note")
    job.run().save_model("model")
    assert not shows_words("model")


def test_words_that_cannot_be_hashed_are_not_saved_again():
    encoder = make_column_transformer((OrdinalEncoder(), ["owner"]))
    model = make_pipeline(encoder, SoftLabelClassifier(LogisticRegression()))
    save_model(model.fit(ITEMS[["owner"]][:100], VOTES), "python")
    with pytest.raises(InputError, match=r"OrdinalEncoder.*cannot be hashed"):
        relabelled("python").save_model("again")
