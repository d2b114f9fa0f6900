"""Only our own draw from today's items certifies, and only with real answers."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats
from simulated_jobs import (
    Boxes,
    Classes,
    Comparisons,
    Grades,
    MultiSelect,
    N,
    Scores,
    Spans,
    Text,
    run,
)

from skcrowd import Job
from skcrowd.bounds import draw_audit_sample
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import InputError
from skcrowd.io._ids import unit_ids
from skcrowd.job._draw import draw_rows, find_draw

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

KINDS = [Classes, Grades, Scores, MultiSelect, Comparisons, Spans, Boxes, Text]
TRUTH = pd.Series(np.random.default_rng(0).choice(["cat", "dog"], 1100))
# The last 100 items came later, and from workers who guess.
EARLY, LATE = (
    pd.DataFrame(
        make_crowd(TRUTH[rows], 3, accuracy=accuracy, random_state=0).to_long(),
        index=["item", "worker", "label"],
    ).T.assign(item=lambda table, start=rows.start: table["item"] + start)
    for rows, accuracy in ((slice(0, 1000), 0.9), (slice(1000, 1100), 0.5))
)
BOTH = pd.concat([EARLY, LATE])


def ids_of(n):
    return unit_ids(pd.DataFrame({"item": range(n)}))


def gold_of(source, n=100, seed=0):
    return TRUTH[Job(source).sample(n, seed)["item"]]


def summary(source=EARLY, **options):
    return Job(source, aggregator="majority", **options).run().summary


def make(kind):
    case = kind()
    case.options = {"kind": case.flags[1]} if case.flags else {}
    return case


def test_the_draw_never_changes():
    assert draw_rows(ids_of(1000), 5, 0).tolist() == [254, 915, 4, 91, 789]
    assert draw_rows(ids_of(1000), 5, 7).tolist() == [408, 301, 792, 965, 898]


def test_seeds_give_uniform_samples():
    ids = ids_of(200)
    draws = np.array([draw_rows(ids, 20, seed) for seed in range(2000)])
    assert stats.chisquare(np.bincount(draws.ravel())).pvalue > 0.001
    n_early, expected = np.sum(draws < 50, axis=1), stats.hypergeom(200, 50, 20)
    assert n_early.var() == pytest.approx(expected.var(), rel=0.1)


@pytest.mark.parametrize(
    ("n_items", "size"), [(10, 5), (300, 1), (300, 40), (300, 298)]
)
def test_any_seed_is_traced_and_other_rows_seldom_are(n_items, size):
    ids, rng, n_false = ids_of(n_items), np.random.default_rng(0), 0
    for seed in rng.integers(2**32, size=20).tolist():
        listed = np.isin(range(n_items), draw_rows(ids, size, seed))
        assert (find_draw(ids, listed) == listed).all()
        n_false += find_draw(ids, rng.permutation(listed)) is not None
    assert n_false <= 2


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_traces_its_sheet_however_sorted_and_no_other_gold(kind):
    case = make(kind)
    sheet = case.filled(Job(case.source, **case.options).sample(60, seed=99))
    sheet = sheet.sort_values(sheet.columns[0], kind="stable")
    assert run(case, gold=sheet).summary["sample"]["status"] == "traced"
    picked = case.right_answers(np.flatnonzero(case.losses(run(case)) < 1e-6)[:60])
    result = run(case, gold=picked)
    delivered = result.summary["delivered"]
    assert not delivered["certified"]
    assert (
        0
        <= delivered["estimate"]
        <= delivered["upper"]
        == 1 - len({*case.item_of(picked)}) / N
    )
    assert "at most" not in str(result)
    assert run(case, gold=picked, assume_random=True).summary["delivered"]["certified"]


@pytest.mark.parametrize("kind", KINDS)
def test_deleted_rows_are_asked_for_again(kind):
    case = make(kind)
    sheet = Job(case.source, **case.options).sample(60)
    deleted = case.item_of(sheet)[[3, 10]].tolist()
    gold = case.filled(sheet.drop(index=[3, 10]))
    first = run(case, gold=gold)
    assert not first.summary["delivered"]["certified"]
    assert {*case.item_of(first.review)} == {*deleted}
    last = run(case, gold=gold, corrections=case.filled(first.review)).summary
    whole = run(case, gold=case.filled(sheet)).summary
    assert last["delivered"] == whole["delivered"]


@pytest.mark.parametrize("role", ["gold", "corrections", "known"])
def test_added_items_void_the_certificate_until_the_sample_is_topped_up(role):
    gold = gold_of(EARLY, seed=3)
    stale = summary(BOTH, gold=gold)
    missing = [*map(int, stale["sample"]["missing"])]
    assert not stale["delivered"]["certified"]
    assert min(missing) >= 1000
    whole = gold_of(BOTH, 100 + len(missing), seed=3)
    assert {*whole.index} == {*gold.index, *missing}
    given = {"gold": [gold], "corrections": [], "known": []}
    given[role].append(TRUTH[missing])
    found = summary(BOTH, **given)["delivered"]
    assert found == summary(BOTH, gold=whole)["delivered"]
    assert found["certified"]


def test_the_start_of_a_sheet_two_draws_and_a_draw_of_rows_all_certify():
    gold, other = gold_of(EARLY), gold_of(EARLY, seed=1)
    by_row = TRUTH[draw_audit_sample(1000, 100, random_state=42)]
    for given, n_sampled in [
        (gold[:40], 40),
        (by_row, 100),
        ([gold, other], len({*gold.index, *other.index})),
        ([gold, TRUTH[:50]], 100),
    ]:
        found = summary(gold=given)
        assert found["delivered"]["certified"]
        assert found["audit"]["n_items"] == n_sampled
    assert not summary(BOTH, gold=by_row)["delivered"]["certified"]


def test_removing_the_items_that_proved_wrong_buys_nothing():
    gold = gold_of(EARLY, 200)
    before = summary(gold=gold, max_error=0.02)
    wrong = [error["item"] for error in before["audit"]["errors"]]
    after = summary(EARLY[~EARLY["item"].isin(wrong)], gold=gold, max_error=0.02)
    assert after["sample"]["n_gone"] == len(wrong) > 0
    assert after["delivered"]["upper"] >= before["delivered"]["upper"]
    assert after["review"]["n_items"] >= before["review"]["n_items"]


@pytest.mark.parametrize("kind", [Classes, Comparisons, Spans])
def test_a_spreadsheet_may_strip_the_zeros_of_ids(kind):
    case = kind()
    key = case.source.columns[0]
    source = case.source.assign(**{key: case.source[key].map("{:04}".format)})
    sheet = Job(source).sample(50)
    gold = case.filled(sheet.astype({key: int}))
    assert Job(source, gold=gold).run().summary["sample"]["status"] == "traced"


def test_a_sheet_of_format_3_still_certifies():
    tests = Path(__file__).parent
    votes = tests.parent / "doc/examples/data/tickets.csv"
    found = summary(votes, gold=tests / "stored/format-3-audit.csv")
    assert (found["sample"]["status"], found["audit"]["n_items"]) == ("traced", 100)


def test_a_saved_model_is_measured_as_it_was_before_its_answers(tmp_path):
    gold = gold_of(EARLY)
    review = Job(EARLY, gold=gold, budget=50).run().review
    first = Job(EARLY, gold=gold, corrections=TRUTH[review["item"]]).run()
    first.save_model(tmp_path / "m")
    again = Job(EARLY, gold=gold, model=tmp_path / "m").run()
    assert again.summary["delivered"] == first.summary["delivered"]
    assert again.summary["audit"]["n_wrong"] > 0
    later = Job(BOTH, gold=gold_of(BOTH), model=tmp_path / "m").run()
    assert later.summary["delivered"]["certified"]
    assert later.labels["label"][:1000].equals(first.labels["label"])

    Job(EARLY, gold=gold, learn_from_gold=True).run().save_model(tmp_path / "taught")
    with pytest.raises(InputError, match="cannot certify it"):
        Job(EARLY, gold=gold, model=tmp_path / "taught").run()


ANSWERS = ["gold", "start", "end", "x0", "y0", "x1", "y1", "label"]
SLIPS = [
    *((kind, "gold", "unsure") for kind in KINDS if kind not in (Spans, Boxes)),
    *((kind, "gold", "?") for kind in (Classes, Comparisons, Text)),
    (Classes, "gold", "caat"),
    (Grades, "gold", 44),
    (Scores, "gold", 420),
    (MultiSelect, "gold", "late|rdue"),
    (Comparisons, "gold", "lfet"),
    (Text, "gold", "Skip"),
    (Spans, "label", "NAEM"),
    (Spans, "label", "unsure"),
    (Spans, "start", "skip"),
    (Boxes, "x0", "?"),
]


@pytest.mark.parametrize(("kind", "column", "typed"), SLIPS)
def test_an_answer_that_is_no_label_counts_as_blank(kind, column, typed):
    case = make(kind)
    sheet = Job(case.source, **case.options).sample(40)
    gold, item = case.filled(sheet).astype(object), case.item_of(sheet)[0]
    blank = gold.copy()
    blank.loc[case.item_of(gold) == item, gold.columns.intersection(ANSWERS)] = None
    gold.loc[0, column] = typed
    result, expected = run(case, gold=gold), run(case, gold=blank)
    assert result.summary["delivered"] == expected.summary["delivered"]
    assert result.summary["delivered"]["n_checked"] == 39
    assert [*result.summary["unusable_answers"].values()] == [str(typed)]
    pd.testing.assert_frame_equal(result.delivered, expected.delivered)
    assert item in {*case.item_of(result.review)}


@pytest.mark.parametrize(("kind", "column"), [(Classes, "known"), (Text, "checked")])
def test_an_unsure_review_does_not_finish_the_job(kind, column):
    case = make(kind)
    goal = {"gold": case.filled(Job(case.source).sample(100)), "max_error": 0.04}
    first = run(case, **goal)
    last = run(case, **goal, corrections=first.review.assign(**{column: "unsure"}))
    assert last.summary["delivered"] == first.summary["delivered"]
    assert len(last.summary["unusable_answers"]) == len(last.review) > 0


def test_gold_with_no_label_at_all_names_the_fixes():
    with pytest.raises(InputError, match=r"'C', 'D'.*label_map.*new_class"):
        summary(gold=pd.Series({0: "C", 1: "D"}))


def test_sheets_offer_the_classes_and_unsure(tmp_path):
    job = Job(EARLY, new_class="owl")
    job.sample(path=tmp_path / "audit.xlsx")
    job.run().write(review=tmp_path / "review.xlsx")
    for name in ("audit", "review"):
        offered = openpyxl.load_workbook(tmp_path / f"{name}.xlsx")["choices"]["A"]
        assert [cell.value for cell in offered] == ["cat", "dog", "owl", "unsure"]
