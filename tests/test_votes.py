import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.model_selection import KFold, cross_validate, train_test_split

from skcrowd import FractionalScoreClassifier, MajorityVote, Votes
from skcrowd._votes import _counts

nan = np.nan


def triples(votes):
    return sorted(zip(*(column.tolist() for column in votes.to_long()), strict=True))


@pytest.mark.parametrize("gap", [None, nan, pd.NA])
@pytest.mark.parametrize("labels", [(1, 2), ("no", "yes"), (False, True), (0.5, 2.5)])
@pytest.mark.parametrize(
    "container", [list, pd.DataFrame, lambda m: np.array(m, object)]
)
def test_any_value_is_a_label_and_a_gap_is_no_vote(labels, gap, container):
    a, b = labels
    votes = Votes(container([[b, gap], [a, b], [gap, gap]]))
    assert (votes.shape, votes.n_votes) == ((3, 2), 3)
    assert triples(votes) == [(0, 0, b), (1, 0, a), (1, 1, b)]
    assert isinstance(votes.classes.tolist()[0], str) == isinstance(a, str)
    assert_array_equal(votes.votes_per_item, [1, 2, 0])
    assert_array_equal(votes.votes_per_worker, [2, 1])


def test_masked_and_nullable_entries_are_no_vote():
    masked = np.ma.masked_equal([[1, 9], [2, 1]], 9)
    nullable = pd.DataFrame({0: [1, 2], 1: [None, 1]}, dtype="Int64")
    for matrix in (masked, nullable):
        assert triples(Votes(matrix)) == [(0, 0, 1), (1, 0, 2), (1, 1, 1)]


def test_a_data_frame_gives_the_ids():
    votes = Votes(pd.DataFrame({"zoe": [1, 0], "abe": [0, 0]}, index=["q2", "q1"]))
    assert votes.item_ids.tolist() == ["q2", "q1"]
    assert votes.worker_ids.tolist() == ["zoe", "abe"]
    assert ("q2", "zoe", 1) in triples(votes)


def test_minus_one_beside_zero():
    matrix = [[1, -1, 0], [0, 1, -1]]
    with pytest.warns(
        UserWarning, match="missing_values=0.*missing_values=-1.*classes="
    ):
        assert Votes(matrix).n_votes == 6
    assert Votes(matrix, missing_values=0).classes.tolist() == [-1, 1]
    assert Votes(matrix, missing_values=-1).classes.tolist() == [0, 1]
    assert Votes(matrix, classes=[1, 0, -1]).classes.tolist() == [-1, 0, 1]


def test_a_gap_that_changed_type_is_found_or_reported():
    assert Votes([["a", "-1"]], missing_values=-1).n_votes == 1
    assert Votes(np.float32([[1, -9.9]]), missing_values=-9.9).n_votes == 1
    with pytest.warns(UserWarning, match="missing_values='nan'"):
        Votes(np.array([["a", nan]]))


def test_a_column_of_ids_is_reported():
    frame = pd.DataFrame({"item": range(30), "a": 0, "b": 1, "c": 0})
    with pytest.warns(UserWarning, match="Column item looks like item ids"):
        Votes(frame)


def test_stored_zeros():
    matrix = sparse.csr_array(([0, 1, 2], ([0, 0, 1], [0, 1, 1])), shape=(2, 3))
    with pytest.raises(ValueError, match=r"stores zeros.*classes=.*missing_values=0"):
        Votes(matrix)
    assert Votes(matrix, missing_values=0).n_votes == 2
    assert triples(Votes(matrix, classes=[0, 1, 2])) == [
        (0, 0, 0),
        (0, 1, 1),
        (1, 1, 2),
    ]


def test_a_repeated_sparse_entry_is_not_summed_into_another_label():
    matrix = sparse.coo_array(([1, 1, 3], ([0, 0, 1], [0, 0, 0])), shape=(2, 2))
    with pytest.warns(UserWarning, match="1 vote"):
        assert triples(Votes(matrix)) == [(0, 0, 1), (1, 0, 3)]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"task": [1, 1], "worker": [1, 2], "label": [0, 1]}),
        pd.DataFrame({"Item_ID": [1], "annotator": ["a"], "answer": [0], "time": [9]}),
        [["t1", "w1", "a"], ["t1", "w2", "b"], ["t2", "w1", "a"]],
        np.array([[i, w, (i + w) % 2] for i in range(20) for w in range(3)]),
    ],
)
def test_a_long_table_is_not_taken_for_a_matrix(table):
    with pytest.raises(ValueError, match="from_long"):
        Votes(table)


def test_three_workers_are_not_taken_for_a_long_table():
    assert Votes([[k, k, None] for k in range(10)]).n_votes == 20
    assert Votes([["a", "b", None], ["c", "d", None]]).n_votes == 4
    truth = np.arange(200) % 10
    assert Votes(np.c_[truth, truth, np.zeros(200)]).shape == (200, 3)
    assert Votes(np.random.default_rng(0).integers(10, size=(20, 3))).shape == (20, 3)


@pytest.mark.parametrize(
    ("duplicates", "labels"), [("first", "cb"), ("all", "accb"), ("last", "ab")]
)
def test_repeats(duplicates, labels, recwarn):
    columns = [1] * 4, ["u", "v", "u", "u"], list("cbca")
    votes = Votes.from_long(*columns, duplicates=duplicates)
    assert "".join(votes.to_long()[2]) == labels
    assert [str(w.message)[:6] for w in recwarn] == ["2 vote"] * (duplicates == "last")
    with pytest.raises(ValueError, match=r"2 vote\(s\) repeat"):
        Votes.from_long(*columns, duplicates="error")


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical])
def test_from_long_orders_rows_by_id(wrap):
    columns = wrap([30, 10, 20, 10]), wrap(list("uuvv")), wrap(list("abba"))
    votes = Votes.from_long(*columns)
    assert votes.item_ids.tolist() == [10, 20, 30]
    ordered = Votes.from_long(*columns, item_ids=[30, 99, 10, 20])
    assert ordered.votes_per_item.tolist() == [1, 0, 2, 1]
    assert (
        triples(ordered) == triples(votes) == triples(Votes.from_long(*votes.to_long()))
    )


def test_chunks_lose_no_vote_and_no_repeat(monkeypatch):
    columns = np.random.default_rng(0).integers([[30], [3], [2]], size=(3, 60))
    monkeypatch.setattr(_counts, "_CHUNK", 3)
    votes = Votes.from_long(*columns, item_ids=range(40), duplicates="all")
    assert triples(votes) == sorted(map(tuple, columns.T.tolist()))
    n_repeats = 60 - len(np.unique(columns[:2].T, axis=0))
    with pytest.raises(ValueError, match=f"^{n_repeats} vote"):
        Votes.from_long(*columns, duplicates="error")


def test_long_ids_are_not_rounded():
    ids = [2**63 + 1, 2**63 + 2, -1]
    assert Votes.from_long(ids, [0] * 3, [0, 1, 1]).item_ids.tolist() == sorted(ids)


def test_indexing_keeps_workers_and_classes():
    votes = Votes([["a", None], ["b", "c"], [None, None]])
    for rows in ([1], 1, -2, slice(1, 2), [False, True, False], (np.array([1]), ...)):
        assert triples(votes[rows]) == [(1, 0, "b"), (1, 1, "c")]
        assert votes[rows].classes.tolist() == ["a", "b", "c"]
    assert votes.reindex([1, 7, 0]).votes_per_item.tolist() == [2, 0, 1]
    assert [len(part) for part in train_test_split(votes, test_size=1)] == [2, 1]
    assert triples(pickle.loads(pickle.dumps(votes))) == triples(votes)
    with pytest.raises(IndexError, match="by item only"):
        votes[:, 0]
    with pytest.raises(ValueError, match="same type"):
        votes.reindex(["0", "1"])


def test_a_huge_crowd_stays_sparse():
    n = 200_000
    tracemalloc.start()
    votes = Votes.from_long(np.arange(n), np.arange(n), np.arange(n) % 2)
    MajorityVote().fit(votes).predict(votes[::2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * n
    with pytest.raises(ValueError, match="pass a splitter"):
        cross_validate(FractionalScoreClassifier(), np.zeros((n, 1)), votes, cv=5)
    assert len(list(KFold(5).split(np.zeros((n, 1)), votes))) == 5


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Votes([[nan, None]]), "no votes"),
        (lambda: Votes(np.empty((0, 3))), "no votes"),
        (lambda: Votes.from_long([], [], []), "no votes"),
        (lambda: Votes([1, 0, 1]), "2D matrix"),
        (lambda: Votes([[1, 0], [1]]), "pad short rows"),
        (lambda: Votes([[1, "1"]]), "mix types.*Convert"),
        (lambda: Votes([[1, np.inf]]), "infinity. Replace"),
        (lambda: Votes([[1, 2]], classes=[0, 1]), r"\[2\] are not among"),
        (lambda: Votes([[1, 0]], classes=[0, 1], missing_values=0), "both"),
        (lambda: Votes([[1, 0]], missing_values=[0, 1]), "the one number"),
        (lambda: Votes(pd.DataFrame([[1, 0]], columns=["a", "a"])), "repeats"),
        (lambda: Votes.from_long([1, 2], [1], [0, 1]), "same length"),
        (lambda: Votes.from_long([1, None], [1, 1], [0, 1]), "items are missing"),
        (lambda: Votes.from_long([1, 2], [1, 1], [0, 1], item_ids=[1]), "reindex"),
        (lambda: Votes.from_long([1], [1], [0], duplicates="sum"), "one of"),
    ],
)
def test_bad_input_says_what_to_do(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_workers_and_votes_can_be_chosen():
    votes = Votes.from_long(
        [1, 1, 1, 2, 2], list("aabbc"), list("xxyzx"), duplicates="all"
    )

    def rows(votes):
        return ["".join(map(str, row)) for row in zip(*votes.to_long(), strict=True)]

    assert rows(votes.select_workers(["c", "b"])) == ["1by", "2cx", "2bz"]
    assert rows(votes.drop_workers("b")) == ["1ax", "1ax", "2cx"]
    assert rows(votes.select_votes([True, False, False, True, False])) == ["1ax", "2bz"]
    assert votes.drop_workers({"b", "c"}).votes_per_item.tolist() == [2, 0]
    assert votes.class_counts().tolist() == [[2, 1, 0], [1, 0, 1]]
    assert votes.n_votes == 5
    with pytest.raises(ValueError, match=r"\['d'\] are not among"):
        votes.drop_workers(["d"])
    with pytest.raises(ValueError, match="No worker would be left"):
        votes.drop_workers(list("abc"))
    with pytest.raises(ValueError, match="each of the 5 votes"):
        votes.select_votes([0, 1])


def test_ordered_classes_keep_their_order():
    order, labels = ["low", "mid", "high"], ["high", "low"]
    grades = pd.Categorical(labels, order, ordered=True)
    for votes in [
        Votes([["high"], ["low"]], order=order),
        Votes(pd.DataFrame({"a": grades, "b": grades})),
        Votes.from_long([1, 2], [1, 1], pd.Series(grades)),
    ]:
        assert votes[:1].ordered
        fitted = MajorityVote().fit(votes).partial_fit(votes)
        assert fitted.classes_.tolist() == order
        assert fitted.predict(votes).tolist() == labels
    with pytest.raises(ValueError, match=r"\['high'\].*`order`"):
        Votes([labels], order=["low", "mid"])


def test_anonymous_votes_all_count():
    votes = Votes.from_long([1, 1, 1, 2], None, list("aabb"))
    assert votes.class_counts().tolist() == [[2, 1], [0, 1]]


def test_the_text_none_is_pointed_out():
    with pytest.warns(UserWarning, match="text 'None' is read as a class"):
        Votes([["a", "None"], ["a", "b"]])


@pytest.fixture(params=["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
def make_frame(request):
    library, name = request.param.split(".")
    return getattr(pytest.importorskip(library), name)


@pytest.mark.parametrize(
    "header",
    [
        ("item", "worker", "label"),
        ("Task ID", "annotator_id", "Answer"),
        ("HITId", "WorkerId", "sentiment"),
    ],
)
def test_from_long_finds_a_frames_columns_by_name(make_frame, header):
    columns = [["q2", "q1", "q1", "q2"], [7, 7, 8, 8], ["a", "b", "a", None]]
    frame = make_frame(dict(reversed(list(zip(header, columns, strict=True)))))
    votes = Votes.from_long(frame, item_ids=["q2", "q1"])
    assert triples(votes) == [("q1", 7, "b"), ("q1", 8, "a"), ("q2", 7, "a")]
    assert votes.item_ids.tolist() == ["q2", "q1"]


def test_a_frame_of_items_and_labels_is_anonymous(make_frame):
    votes = Votes.from_long(make_frame({"item": [1, 1], "label": ["a", "a"]}))
    assert (votes.shape, votes.n_votes) == ((1, 1), 2)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("a b c", "item column is unclear.*'a', 'b', 'c'"),
        ("item who label", "worker column is unclear"),
        ("item worker a b", "label column is unclear"),
        ("item task worker label", "item column could be any of 'item', 'task'"),
    ],
)
def test_from_long_never_goes_by_position(header, message):
    with pytest.raises(ValueError, match=message):
        Votes.from_long(pd.DataFrame(dict.fromkeys(header.split(), (1, 2))))


@pytest.mark.parametrize("columns", [[[1, 2]], [[1, 2], ["a", "b"]]])
def test_from_long_needs_a_frame_or_three_columns(columns):
    with pytest.raises(ValueError, match="one data frame, or three columns"):
        Votes.from_long(*columns)


@pytest.mark.parametrize("n", [2**15 - 1, 2**15, 2**15 + 1])
def test_votes_keep_their_places_where_the_cells_outgrow_32_bits(n):
    columns = np.arange(n), np.arange(n), np.arange(n) % 2
    np.testing.assert_array_equal(Votes.from_long(*columns).to_long(), columns)


def test_unsigned_ids_may_have_gaps():
    columns = [np.array([0, 2, 4], np.uint64)] * 3
    np.testing.assert_array_equal(Votes.from_long(*columns).to_long(), columns)
