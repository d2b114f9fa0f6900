"""Review sheets as people and their spreadsheets hand them back."""

import pandas as pd
import pytest
from simulated_jobs import Boxes, Classes, MultiSelect, Scores, Spans, Text, run

from skcrowd import Job
from skcrowd.exceptions import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def transcripts(text):
    return pd.DataFrame({"item": 1, "worker": [*"abc"], "text": [text, text, "other"]})


@pytest.mark.parametrize(
    ("written", "saved", "is_answer"),
    [
        ("4155551234", "4155551233", True),
        ("john smith", "John Smith", False),
        ("007", "7", False),
        ("\u0434\u043e\u043c \u0442\u0443\u0442", "??? ???", False),
    ],
)
def test_a_change_that_a_spreadsheet_could_make_is_kept_but_needs_a_tick(
    written, saved, is_answer, tmp_path
):
    job = {"source": transcripts(written), "kind": "text"}
    first = Job(**job).run()
    first.review.assign(text=saved).to_csv(path := tmp_path / "r.csv", index=False)
    with pytest.raises(InputError, match="holds answers"):
        first.write(review=path)
    result = Job(**job, corrections=path).run()
    assert result.labels["text"].tolist() == [saved if is_answer else written]
    assert ("as a spreadsheet may do" in str(result)) != is_answer
    ticked = first.review.assign(text=saved, checked="X")
    assert Job(**job, corrections=ticked).run().labels["text"].tolist() == [saved]


@pytest.mark.parametrize(("kind", "column"), [(Scores, "label"), (Boxes, "x0")])
@pytest.mark.parametrize("n_decimals", [0, 2])
def test_rounding_is_no_review(kind, column, n_decimals):
    case = kind({"kind": "scores"} if kind is Scores else {})
    sheet = run(case, budget=20).review
    sheet[column] = sheet[column].map(
        lambda x: x if x == "none" else round(x, n_decimals)
    )
    assert not run(case, corrections=sheet).summary["n_corrections"]


@pytest.mark.parametrize("tick", ["wrong", "not checked"])
def test_only_a_tick_confirms(tick):
    case = Spans()
    with pytest.raises(InputError, match="'checked' holds"):
        run(case, corrections=run(case).review.assign(checked=tick))


def test_rows_may_be_deleted_but_not_cut_from_a_sorted_sheet():
    case = Boxes()
    sheet = run(case).review.query("x0 != 'none'")
    second = sheet.index[sheet["item"].duplicated()][0]
    assert run(case, corrections=sheet.drop(second)).summary["n_corrections"] == 1
    by_place = sheet.sort_values("x0")
    assert not run(case, corrections=by_place).summary["n_corrections"]
    with pytest.raises(InputError, match=r"sorted, and rows of the items .* are gone"):
        run(case, corrections=by_place[:-3])


@pytest.mark.parametrize("column", ["start", "words", "label"])
def test_none_empties_an_item_in_any_cell_of_its_mark(column):
    case = Spans()
    row = run(case).review.query("start != 'none'")[:1].assign(**{column: "None"})
    result = run(case, corrections=row)
    assert result.summary["n_corrections"] == 1
    assert row["item"].iloc[0] not in {*result.labels["item"]}


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"end": 99, "words": ""}, "ends at 99"),
        ({"text": "Hi", "checked": "x"}, "not the job's"),
    ],
)
def test_a_span_must_fit_its_text(edits, message):
    case = Spans()
    row = run(case).review.query("start != 'none'")[:1].assign(**edits)
    with pytest.raises(InputError, match=message):
        run(case, corrections=row)


@pytest.mark.parametrize("kind", [Spans, Boxes, Text])
def test_our_own_labels_are_no_gold(kind):
    case = kind()
    with pytest.raises(InputError, match="cannot certify themselves"):
        run(case, gold=run(case).labels)


def test_our_own_tasks_are_no_corrections(tmp_path):
    case = Spans()
    run(case, budget=2).write(review=tmp_path / "tasks.json")
    with pytest.raises(InputError, match="Pass the export"):
        run(case, corrections=tmp_path / "tasks.json")


def test_text_may_be_answered_in_an_added_column():
    case = Text()
    sheet = run(case, budget=1).review.assign(gold="all new")
    assert "all new" in {*run(case, corrections=sheet).labels["text"]}


def test_a_score_that_is_no_number_leaves_its_item_unchecked():
    case = Scores({"kind": "scores"})
    result = run(case, corrections=pd.Series({0: "1O", 1: "12"}))
    assert result.labels["source"][:2].tolist() == ["votes", "correction"]
    assert "'1O' is no label" in str(result)


def test_an_empty_set_is_the_option_none_if_the_workers_had_one():
    case = MultiSelect()
    case.source.loc[:2, "label"] = ["None", "late", "rude"]
    result = run(case, gold=pd.Series({0: "none"}), aggregator="majority")
    assert result.labels["label"][0] == "None"
    assert not result.summary["delivered"]["n_proved_wrong"]


@pytest.mark.parametrize("sheet", ["audit", "review"])
def test_a_column_that_someone_added_is_never_overwritten(sheet, tmp_path):
    job, path = Job(Classes().source), tmp_path / "sheet.csv"

    def write():
        job.sample(path=path) if sheet == "audit" else job.run().write(review=path)

    write()
    pd.read_csv(path).assign(notes="ask legal").to_csv(path, index=False)
    with pytest.raises(InputError, match="holds answers"):
        write()


def test_gold_on_another_question_is_refused():
    rows = Classes().source.rename(columns={"label": "pet"})
    gold = pd.DataFrame({"item": [0, 1], "question": "prey", "gold": "cat"})
    with pytest.raises(InputError, match="answers 'prey', and the votes are on 'pet'"):
        Job(rows, gold=gold).run()
    texts = gold.assign(question=["Who purrs?", "Who mews?"])
    assert Job(rows, gold=texts).run().summary["delivered"]["n_checked"] == 2
