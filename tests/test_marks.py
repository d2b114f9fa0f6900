"""Spans, boxes and text: the aggregators and their audits."""

import itertools
import pickle
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from skcrowd import DawidSkeneAggregator, MajorityVote
from skcrowd.aggregation import BoxAggregator, SpanAggregator, TextAggregator
from skcrowd.aggregation._marks import overlapping_boxes
from skcrowd.audit import audit_boxes, audit_spans, audit_texts
from skcrowd.exceptions import InputError, InputWarning


def spans(*rows):
    return pd.DataFrame(rows, columns=["item", "worker", "start", "end", "label"])


def boxes(*rows):
    names = ["item", "worker", "x0", "y0", "x1", "y1", "label"]
    return pd.DataFrame(rows, columns=names[: len(rows[0])])


def heard(*answers, **settings):
    table = pd.DataFrame({"item": 0, "worker": range(len(answers)), "text": answers})
    return TextAggregator(**settings).fit_predict(table).text[0]


def tuples(result):
    return list(result.drop(columns=["item", "score"]).itertuples(False, None))


def everyone(n_items, n_workers):
    pairs = itertools.product(range(n_items), range(n_workers))
    return pd.DataFrame(pairs, columns=["item", "worker"])


def covered(table):
    rows = table[["item", "start", "end", "label"]].itertuples(False)
    return {(i, at, label) for i, start, end, label in rows for at in range(start, end)}


def scattered_spans(seed, n_items=6, n_workers=5):
    """Workers who agree on nothing, and never overlap themselves."""
    rng = np.random.default_rng(seed)
    return spans(
        *(
            (item, worker, start, end, rng.choice(["A", "B"]))
            for item, worker in everyone(n_items, n_workers).to_numpy()
            for start, end in np.sort(rng.choice(12, 6, replace=False)).reshape(-1, 2)
        )
    )


def crowd_of_spans(jitter=0, n_items=60):
    """Worker 0 is good, 1 to 3 miss many spans, and 4 invents some."""
    rng, rows = np.random.default_rng(0), []
    for item, worker in everyone(n_items, 5).to_numpy():
        for start in (100, 300, 500):
            if rng.random() < (0.98, 0.5, 0.5, 0.5, 0.95)[worker]:
                ends = np.array([start, start + 80]) + rng.integers(
                    -jitter, jitter + 1, 2
                )
                rows.append((item, worker, *ends, "A"))
        if worker == 4:
            rows.append((item, worker, 700, 780, "A"))
    truth = [(i, 0, at, at + 80, "A") for i in range(n_items) for at in (100, 300, 500)]
    return spans(*rows), everyone(n_items, 5), spans(*truth)


def test_importing_the_aggregators_loads_neither_pandas_nor_rapidfuzz(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("skcrowd")]:
        monkeypatch.delitem(sys.modules, name)
    for name in [n for n in sys.modules if n.startswith(("pandas", "rapidfuzz"))]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.setitem(sys.modules, "rapidfuzz", None)
    assert import_module("skcrowd.aggregation").SpanAggregator is not SpanAggregator


@pytest.mark.parametrize("seed", range(4))
def test_a_majority_on_segments_is_a_majority_on_every_token(seed):
    table = scattered_spans(seed).assign(label="A")
    counts = pd.Series(
        [token for _, own in table.groupby("worker") for token in covered(own)]
    ).value_counts()
    result = SpanAggregator(MajorityVote(), match="segments").fit_predict(table)
    assert covered(result) == set(counts.index[counts >= 3])


@pytest.mark.parametrize("match", ["auto", "exact", "segments"])
def test_spans_do_not_overlap_if_no_worker_s_do(match):
    aggregator = SpanAggregator(MajorityVote(), match=match, threshold=0.1)
    result = aggregator.fit_predict(scattered_spans(0))
    same_item = result["item"] == result["item"].shift()
    assert same_item.sum() > 5
    assert (result.start >= result.end.shift())[same_item].all()


@pytest.mark.parametrize("match", ["auto", "exact", "segments"])
@pytest.mark.parametrize(
    "marked",
    [
        [(0, 20, "ORG"), (8, 20, "LOC")],
        [(0, 20, "ORG"), (8, 12, "ORG")],
        [(0, 5, "LOC"), (0, 5, "ORG")],
        [(0, 5, "LOC"), (5, 9, "LOC")],
    ],
    ids=["nested", "nested in its own label", "two labels", "adjacent"],
)
def test_what_all_workers_mark_comes_back_as_it_is(marked, match):
    table = spans(*((0, worker, *span) for worker in "abc" for span in marked))
    assert tuples(SpanAggregator(match=match).fit_predict(table)) == marked


def test_entities_and_passages_can_share_a_job():
    entities = [(0, w, 200, 205, "PER") for w in "abc"]
    passages = [(0, "a", 0, 90, "Q"), (0, "b", 10, 80, "Q"), (0, "c", 20, 99, "Q")]
    result = SpanAggregator().fit_predict(spans(*entities, *passages))
    assert tuples(result) == [(10, 90, "Q"), (200, 205, "PER")]


def test_workers_who_dispute_the_label_still_agree_on_the_span():
    table = spans((0, 0, 2, 4, 7), (0, 1, 2, 4, 7), (0, 2, 2, 4, 8))
    result = SpanAggregator().fit_predict(table, seen=everyone(1, 5))
    assert tuples(result) == [(2, 4, 7)]
    assert result.score[0] == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("aggregator", "table"),
    [
        (SpanAggregator(), spans((0, 0, 2, 4, "A"))),
        (BoxAggregator(), boxes((0, 0, 0, 0, 5, 5))),
    ],
)
def test_marking_nothing_is_a_vote_and_not_seeing_is_none(aggregator, table):
    elsewhere = pd.DataFrame({"item": 1, "worker": [1, 2]})
    assert len(aggregator.fit_predict(table, seen=elsewhere)) == 1
    assert aggregator.votes_.n_votes == 1
    assert aggregator.fit_predict(table, seen=everyone(1, 3)).empty
    assert aggregator.votes_.votes_per_class.tolist() == [2, 1]
    assert aggregator.fit_predict(pd.concat([table, everyone(1, 3)])).empty
    assert aggregator.fit_predict(table[:0], seen=everyone(1, 3)).empty


@pytest.mark.parametrize("jitter", [0, 15])
def test_the_workers_are_weighed_and_their_faults_told_apart(jitter):
    table, seen, truth = crowd_of_spans(jitter)
    fitted = SpanAggregator().fit(table, seen=seen)
    majority = SpanAggregator(MajorityVote()).fit_predict(table, seen=seen)
    ours, theirs = (
        audit_spans(result, truth, match="overlap").f1.estimate
        for result in (fitted.consensus_, majority)
    )
    assert ours > theirs
    workers = fitted.workers_
    assert set(workers.missed.nlargest(3).index) == {1, 2, 3}
    assert workers.invented.idxmax() == 4
    assert len(fitted.votes_) == len(fitted.candidates_)


def test_neither_the_rows_order_nor_the_unit_of_length_matters():
    table, seen, _ = crowd_of_spans(15, n_items=12)
    aggregator = SpanAggregator(DawidSkeneAggregator())
    first = aggregator.fit_predict(table, seen=seen)
    vast = table.sample(frac=1, random_state=0)
    vast[["start", "end"]] *= 2**30
    second = clone(aggregator).fit_predict(vast, seen=seen[::-1])
    second[["start", "end"]] //= 2**30
    pd.testing.assert_frame_equal(first, second)
    assert pickle.loads(pickle.dumps(aggregator)).consensus_.equals(first)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (spans((3, "a", 5, 2, "A")), "ends before it starts.*item '3', worker 'a'"),
        (spans((3, "a", 5, 5, "A")), "is empty"),
        (spans((3, "a", -1, 5, "A")), "before 0"),
        (spans((3, "a", 1, None, "A")), "coordinate is missing"),
        (spans((3, "a", 1, "x", "A")), "must hold numbers"),
        (spans((3, "a", 1, 2, None)), "no label"),
        (spans((3, None, 1, 2, "A")), "worker is missing"),
        (spans((3, "a", 1, 2, "A")).drop(columns="end"), "needs one column 'end'"),
        (spans(), "no rows"),
        (boxes((0, 0, 1, 1, 1, 5)), "no area"),
        (boxes((0, 0, 9, 9, 1, 1)), "no area"),
        (boxes((0, 0, 0, 0, 1, 1e308)), "too large"),
        (boxes((0, 0, 1, 1, 5, 5)).assign(rotation=30), "rotated"),
    ],
)
def test_a_bad_mark_is_refused_by_name(table, message):
    aggregator = BoxAggregator() if "x0" in table else SpanAggregator()
    with pytest.raises(InputError, match=message):
        aggregator.fit(table)


def test_a_repeated_mark_counts_once():
    table = boxes((0, 0, 0, 0, 5, 5), (0, 0, 0, 0, 5, 5))
    with pytest.warns(InputWarning, match="1 mark"):
        assert len(BoxAggregator().fit_predict(table)) == 1


def test_the_tree_finds_the_same_pairs_as_comparing_all_boxes():
    rng = np.random.default_rng(0)
    low, items = rng.uniform(0, 20, (150, 2)), rng.integers(2, size=150)
    corners = np.c_[low, low + rng.lognormal(2, 0.7, (150, 2))]

    def iou(a, b):
        common = np.prod((np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0))
        return common / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - common)

    pairs = itertools.combinations(range(150), 2)
    naive = {
        (a, b)
        for a, b in pairs
        if items[a] == items[b] and iou(corners[a], corners[b]) >= 0.3
    }
    assert len(naive) > 50
    assert set(zip(*overlapping_boxes(items, corners, 0.3)[:2], strict=True)) == naive


def test_two_overlapping_objects_stay_two_and_a_stray_corner_does_not_pull():
    marked = [(0, w, x, 0, x + 10, 10) for w in "abc" for x in (0, 3)]
    marked[0] = (0, "a", 0, -8, 10, 10)
    result = BoxAggregator().fit_predict(boxes(*marked))
    assert tuples(result) == [(0, 0, 10, 10), (3, 0, 13, 10)]


def test_boxes_pair_up_by_label_where_they_nearly_coincide():
    table = boxes(
        (0, "a", 0, 0, 10, 10, "rider"), (0, "a", 0, 2, 10, 12, "bike"),
        (0, "b", 0, 2, 10, 12, "rider"), (0, "b", 0, 0, 10, 10, "bike"),
    )  # fmt: skip
    result = BoxAggregator().fit_predict(table)
    assert sorted(result.label) == ["bike", "rider"]
    assert result.score.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (["Hi, Dr. Li!", "hi dr li", "Hi, Dr. Li!"], "Hi, Dr. Li!"),
        (["a x c d e", "a b y d e", "a b c z e"], "a b c d e"),
        (["b c d e f", "a b c d e", "a b d e f"], "a b c d e f"),
        (["今日は電気。", "今日も天気。", "明日は天気。"], "今日は天気。"),
        (["天很好啊", "今天很好", "今天好啊"], "今天很好啊"),
        (["मैं घर जा रही हूँ", "मैं घर आ रहा हूँ", "में घर जा रहा हूँ"], "मैं घर जा रहा हूँ"),
        (["It's $3.50", "it\u2019s $3.50", "It's $3.15"], "It's $3.50"),
        (["", "", "uh"], ""),
        (["?!"], "?!"),
    ],
)  # fmt: skip
def test_the_words_are_voted_on_and_keep_their_spelling(answers, expected):
    assert heard(*answers, method="vote") == expected


@pytest.mark.parametrize("method", ["vote", "medoid"])
def test_the_commonest_answer_is_found_among_hundreds_of_others(method):
    slips = [f"one two three x{n}" for n in range(300)]
    right = "one two three four"
    assert heard(*slips, *[right] * 3, *slips[::-1][:50], method=method) == right


def test_one_workers_many_answers_do_not_crowd_out_the_medoid():
    texts = [f"junk{n} x{n}" for n in range(100)]
    texts += [f"the cat sat {word}" for word in ("down", "up", "there")]
    table = pd.DataFrame({"item": 0, "worker": [*"a" * 100, *"bcd"], "text": texts})
    assert TextAggregator().fit_predict(table).text[0].startswith("the cat sat")


def test_free_answers_are_not_spliced():
    answers = [
        "It is raining hard",
        "Heavy rain is falling",
        "Rain is falling hard now",
    ]
    assert heard(*answers, "There is a downpour") in answers
    assert heard("a x c d e", "a b y d e", "a b c z e", method="medoid") != "a b c d e"


def test_a_careful_worker_outweighs_a_careless_one():
    rows = [
        (item, worker, "one two three " + ("four" if worker != "a" else f"x{item}"))
        for item in range(20)
        for worker in "abc"
    ]
    rows += [(20, "a", "the cat sat"), (20, "b", "the cat spat")]
    table = pd.DataFrame(rows, columns=["item", "worker", "text"])
    fitted = TextAggregator().fit(table)
    assert fitted.consensus_.text.iloc[-1] == "the cat spat"
    assert fitted.workers_.changed.tolist() == pytest.approx([21 / 83, 0, 0])
    assert TextAggregator().fit_predict(table[::-1]).equals(fitted.consensus_)


def test_words_left_out_and_added_are_counted_apart():
    answers = ["a b c d", "a b c d", "a b d", "a b c d e f", None]
    table = pd.DataFrame({"item": [0] * 4 + [1], "worker": range(5), "text": answers})
    with pytest.warns(InputWarning, match="1 row whose text is missing"):
        workers = TextAggregator().fit(table).workers_
    assert workers.missed.tolist() == [0, 0, 0.25, 0]
    assert workers.invented.tolist() == [0, 0, 0, 0.5]


def test_the_audit_counts_the_sample_s_items_only():
    result = spans(
        (1, 0, 0, 4, "A"), (1, 0, 6, 8, "B"), (2, 0, 0, 2, "A"), (9, 0, 0, 1, "A")
    )
    gold = spans(
        (1, 0, 0, 4, "A"),
        (1, 0, 6, 8, "A"),
        (2, 0, *[None] * 3),
        (3, 0, 0, 10, "A"),
        (3, 0, 20, 24, "A"),
    )
    exact, overlap = (audit_spans(result, gold, match=m) for m in ("exact", "overlap"))
    assert (exact.precision.estimate, exact.recall.estimate) == (1 / 3, 1 / 4)
    assert (overlap.precision.estimate, overlap.recall.estimate) == (4 / 8, 4 / 20)
    assert exact.f1.n_items == 3
    with pytest.raises(InputError, match="not among the job's"):
        audit_spans(result, gold, items=[1, 2, 9])


def test_a_gold_box_has_one_match_at_most():
    gold = boxes((0, 0, 0, 0, 10, 10), (0, 0, 50, 50, 60, 60))
    audit = audit_boxes(boxes((0, 0, 0, 0, 10, 9), (0, 0, 0, 1, 10, 10)), gold)
    assert (audit.precision.estimate, audit.recall.estimate) == (0.5, 0.5)


def test_the_word_error_rate_can_pass_one():
    texts = pd.DataFrame({"item": [0, 1], "text": ["a b c d", "E!"]})
    rate = audit_texts(texts, texts.assign(text=["a", "e"]), items=[0, 1])
    assert (rate.lower, rate.estimate, rate.upper) == (1.5, 1.5, 1.5)


def test_the_intervals_cover_though_an_item_s_marks_fail_together():
    rng = np.random.default_rng(0)
    truth = spans(*((i, 0, at, at + 1, "A") for i in range(400) for at in range(5)))
    is_lost = rng.random(400) < 0.15
    result = truth[~is_lost[truth["item"]]]
    samples = (rng.choice(400, 60, replace=False) for _ in range(30))
    recalls = [
        audit_spans(result, truth[truth["item"].isin(sample)]).recall
        for sample in samples
    ]
    assert np.mean([r.lower <= 1 - is_lost.mean() <= r.upper for r in recalls]) >= 0.9
    assert np.mean([r.upper - r.lower for r in recalls]) < 0.25


@pytest.mark.parametrize("step", [0.01, 4])
def test_a_crowd_s_boxes_on_one_object_stay_one(step):
    rng = np.random.default_rng(0)
    objects = np.array([[0, 0, 100, 100], [30, 0, 130, 100]] * 300)
    corners = objects + step * (rng.normal(0, 2, objects.shape) / step).round()
    table = pd.DataFrame(corners, columns=["x0", "y0", "x1", "y1"])
    fitted = BoxAggregator().fit(table.assign(item=1, worker=np.arange(600) // 2))
    assert len(fitted.candidates_) == 2
    assert abs(fitted.consensus_["x0"] - [0, 30]).max() < 1


def test_a_crowded_image_changes_no_other():
    own = [(1, "a", 5, 6, 16, 15), (1, "b", 6, 3, 17, 11), (1, "c", 4, 4, 10, 13)]
    crowded = [(2, "a", 20 * n, 0, 20 * n + 9, 9) for n in range(20)]
    crowded += [(2, "b", *box[2:]) for box in crowded]
    alone, beside = (
        BoxAggregator(MajorityVote()).fit_predict(boxes(*rows))
        for rows in (own, own + crowded)
    )
    assert beside[beside["item"] == 1].equals(alone)
