"""Ties are marked and counted, and silence is a vote."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import skcrowd
from skcrowd import Job, MajorityVote, Votes
from skcrowd.aggregation import TextAggregator

pytestmark = pytest.mark.filterwarnings(
    "ignore::skcrowd.exceptions.InputWarning", "ignore::skcrowd.exceptions.CrowdWarning"
)

SPLIT = np.array([[1, 1]] * 14 + [[0, 0]] * 2 + [[0, 1], [1, 0]] * 2)
SPANS = ["item", "worker", "start", "end", "label"]
BOXES = ["item", "worker", "x0", "y0", "x1", "y1", "label"]
TEXTS = ["item", "worker", "text"]


@pytest.mark.parametrize("common", [0, 1])
@pytest.mark.parametrize(
    "name",
    [
        *["MajorityVote", "WeightedMajorityVote", "OracleMAP", "CalibratedAggregator"],
        *["DawidSkeneAggregator", "GLADAggregator", "MACEAggregator"],
    ],
)
def test_a_tie_goes_to_the_commoner_class_whatever_its_name(name, common):
    votes = SPLIT if common else 1 - SPLIT
    aggregator = getattr(skcrowd, name)().fit(votes)
    is_tied = np.isclose(aggregator.predict_proba(votes)[:, 0], 0.5, atol=1e-12, rtol=0)
    assert is_tied.any() or name != "MajorityVote"
    assert (aggregator.predict(votes)[is_tied] == common).all()
    assert (aggregator.predict(votes)[-4:] == common).any()


def test_a_tied_majority_goes_to_the_workers_who_agree_more():
    votes = [[1, 1, 1]] * 9 + [[1, 1, 0]] * 3 + [[0, 0, 1]] * 3
    aggregator = MajorityVote().fit(votes)
    assert aggregator.predict([[0, None, 1], [1, None, 0]]).tolist() == [0, 1]


def test_an_aggregator_stored_before_keeps_its_ties():
    aggregator = MajorityVote().fit(SPLIT)
    assert pickle.loads(pickle.dumps(aggregator)).predict([[0, 1]]) == [1]
    del aggregator._breaks_ties
    assert pickle.loads(pickle.dumps(aggregator)).predict([[0, 1]]) == [0]


def test_the_summary_says_where_the_ties_went_and_a_saved_model_agrees(tmp_path):
    result = Job(Votes(SPLIT), aggregator="majority").run()
    assert [row["n_ties"] for row in result.summary["classes"]] == [0, 4]
    assert "The ties went to these labels: 4 '1'." in str(result)
    result.save_model(tmp_path / "model")
    again = Job(Votes(SPLIT[::-1]), model=tmp_path / "model").run()
    assert again.labels["label"][:4].tolist() == [1] * 4


def test_ties_go_the_same_way_in_partitions():
    dd = pytest.importorskip("dask.dataframe")
    from skcrowd.distributed import aggregate
    from skcrowd.io._label_table import tie_counts

    rows = dict(zip(["item", "worker", "label"], Votes(SPLIT).to_long(), strict=True))
    _, labels = aggregate(dd.from_dict(rows, npartitions=5), MajorityVote())
    assert tie_counts(labels).compute().to_dict() == {1: 4}


def test_a_tied_option_is_ticked_if_most_items_have_it():
    ticks = [("a|b", "a|b")] + [("a", "a")] * 5 + [("a", "b")]
    rows = [(i, w, cell) for i, own in enumerate(ticks) for w, cell in enumerate(own)]
    table = pd.DataFrame(rows, columns=["item", "worker", "label"])
    labels = Job(table, aggregator="majority").run().labels
    assert labels["tie"].iloc[-1]
    assert labels["label"].iloc[-1] == labels["label"].iloc[1]


def agreed(*values):
    return [(0, worker, *values) for worker in "ab"]


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        (SPANS, [*agreed(0, 4, "P"), (1, "a", 0, 4, "L"), (1, "b", 0, 4, "P")]),
        (SPANS, [*agreed(0, 4, "P"), (1, "a", 0, 4, "P"), (1, "b", 0, 9, "P")]),
        (SPANS, [*agreed(0, 4, "P"), (1, "a", 0, 4, "P"), (1, "b", None, None, "")]),
        (
            BOXES,
            [
                *agreed(0, 0, 9, 9, "P"),
                (1, "a", 0, 0, 9, 9, "L"),
                (1, "b", 0, 1, 9, 9, "P"),
            ],
        ),
        (
            BOXES,
            [
                *agreed(0, 0, 9, 9, "P"),
                (1, "a", 0, 0, 9, 9, "P"),
                (1, "b", *[None] * 5),
            ],
        ),
        (TEXTS, [*agreed("so it is"), (1, "a", "a red hat"), (1, "b", "a red cat")]),
        (TEXTS, [*agreed("so it is"), (1, "a", ""), (1, "b", "a red cat")]),
        (TEXTS, [(0, "a", "so"), (1, "a", "quite other words"), (1, "b", "a red cat")]),
    ],
)
def test_a_tie_among_marks_is_marked_and_counted_in_any_order(columns, rows):
    table = pd.DataFrame(rows, columns=columns)
    result = Job(table).run()
    assert result.labels["tie"].tolist() == [False, True]
    assert result.summary["n_ties"] == 1
    assert "Ties: 1" in str(result)
    assert result.labels.iloc[1].get("label", "P") == "P"
    assert result.labels.iloc[1].get("text") != ""
    pd.testing.assert_frame_equal(Job(table[::-1]).run().labels, result.labels)


def test_a_checked_mark_is_no_tie_and_json_lists_the_others(tmp_path):
    rows = [(i, w, 0, 4, label) for i in (1, 2) for w, label in ("aL", "bP")]
    known = pd.DataFrame({"item": [1], "start": 0, "end": 4, "label": "P"})
    result = Job(pd.DataFrame(rows, columns=SPANS), kind="spans", known=known).run()
    result.write(tmp_path / "spans.json")
    written = json.loads((tmp_path / "spans.json").read_text())
    assert [len(record.get("ties", [])) for record in written] == [0, 1]


@pytest.mark.parametrize("blank", ["", " ", None])
@pytest.mark.parametrize("method", ["auto", "vote", "medoid"])
def test_blank_transcripts_are_votes_for_silence(blank, method):
    clips = [
        [blank, blank, "thanks for watching"],
        [blank, blank, blank],
        [blank, blank, "a red hat", "a red cat", "a red bat"],
    ]
    rows = [(i, w, text) for i, own in enumerate(clips) for w, text in enumerate(own)]
    rows += [(i, w, "all hear this") for i in range(3, 40) for w in range(5)]
    table = pd.DataFrame(rows, columns=TEXTS)
    for found in (
        TextAggregator(method=method).fit_predict(table),
        Job(table).run().labels,
    ):
        assert found["text"][:2].tolist() == ["", ""]
        assert len(found["text"][2].split()) == 3
        assert found["score"][0] == pytest.approx(2 / 3)


def test_an_empty_annotation_is_a_vote_for_silence(tmp_path):
    typed = {"from_name": "t", "type": "textarea", "value": {"text": ["thank you"]}}
    done = [{"completed_by": w, "result": [typed] * (w == 3)} for w in (1, 2, 3)]
    task = {"id": 1, "data": {"audio": "a.wav"}, "annotations": done}
    (tmp_path / "export.json").write_text(json.dumps([task]))
    assert Job(tmp_path / "export.json").run().labels["text"].tolist() == [""]


def test_a_skipped_or_rejected_row_is_no_vote():
    rows = [(1, "a", ""), (1, "b", ""), (1, "c", "spam"), (1, "d", "good day")]
    status = ["skipped", "skipped", "Rejected", "approved"]
    result = Job(
        pd.DataFrame(rows, columns=TEXTS).assign(status=status), kind="text"
    ).run()
    assert result.labels["text"].tolist() == ["good day"]
    assert result.summary["dropped"] == {"rejected": 1, "skipped": 2}
