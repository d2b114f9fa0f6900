"""Writing tables, and reading them again as gold."""

import errno
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import read_questions
from skcrowd.io._item_tables import read_by_item, read_gold
from skcrowd.io._write import check_outputs, write_table
from skcrowd.io._write_workbook import DropDown
from skcrowd.job._result import check_paths

IDS = ["'=kept", "-Ab0", "007", "=1+1", "a_x000D_", "b\r\nc"]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def files():
    votes = pd.DataFrame({"item": IDS * 2, "worker": [*"aaaaaabbbbbb"]}).assign(
        mood=["+ok", "-bad", "-bad"] * 2 + ["+ok"] * 6,
        stars=[1, 2] * 6,
        tags=["C|C++", "C", "C++"] * 4,
    )
    votes.to_csv("votes.csv", index=False)
    return read_questions("votes.csv", label=["mood", "stars", "tags"])


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_our_own_sheet_reads_back_as_gold(files, suffix):
    sheet = pd.DataFrame(
        [
            *(("mood", item, "-bad") for item in IDS),
            ("stars", "-Ab0", 2),
            ("stars", "007", None),
            ("tags: C", "007", "no"),
            ("tags: C++", "007", "yes"),
        ],
        columns=["question", "item", "gold"],
    ).assign(text="=an owl, or not")
    classes = {name: file.votes.classes.tolist() for name, file in files.items()}
    path = Path(f"audit.{suffix}")
    write_table(sheet, path, sheet="audit", choices=DropDown("gold", classes))
    gold = read_gold(path, files)
    assert gold["mood"].labels.tolist() == ["-bad"] * 6
    assert gold["stars"].labels.tolist() == [None, 2, None, None, None, None]
    assert gold["stars"].is_blank.tolist() == [0, 0, 1, 0, 0, 0]
    assert gold["stars"].is_listed.tolist() == [0, 1, 1, 0, 0, 0]
    assert (gold["tags: C"].labels[2], gold["tags: C++"].labels[2]) == ("no", "yes")


def test_gold_may_have_a_column_for_each_question(files):
    Path("gold.csv").write_text("item,stars,tags\n007,1.0,C++\n")
    with pytest.warns(InputWarning, match="no row for 'mood'"):
        gold = read_gold(Path("gold.csv"), files)
    assert [found.labels[2] for found in gold.values()] == [None, 1, "no", "yes"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,gold\n007,1\n", "several questions"),
        ("item,question,gold\n007,stars,\n", "No item has a true label"),
        ("item,question,gold\n007,stars,1\n007,stars,2\n", "two different"),
    ],
)
def test_unusable_gold_is_refused(files, text, message):
    Path("gold.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_gold(Path("gold.csv"), files)


def test_a_review_sheet_gives_known_answers_and_no_gold(files):
    header = "item,question,label,confidence,n_votes,known\n"
    (path := Path("review.csv")).write_text(header + "007,stars,1,0.5,2,2\n")
    stars = {"stars": files["stars"]}
    assert read_gold(path, stars, use="known")["stars"].labels[2] == 2
    with pytest.raises(InputError, match="cannot certify"):
        read_gold(path, stars)


def test_a_workbook_offers_each_questions_classes():
    table = pd.DataFrame({"question": [*"ppqp"], "text": "word " * 50, "gold": None})
    classes = {"p": ["a, b", "=c"], "q": [1, 2, 3], "unasked": ["z"]}
    write_table(table, Path("a.xlsx"), sheet="audit", choices=DropDown("gold", classes))
    book = openpyxl.load_workbook("a.xlsx")
    sheet, offered = book.active, {}
    for rule in sheet.data_validations.dataValidation:
        title, cells = rule.formula1.split("!")
        offered[str(rule.sqref)] = [cell.value for (cell,) in book[title][cells]]
    assert offered == {"C2:C3 C5": classes["p"], "C4": classes["q"]}
    assert (sheet.title, sheet.freeze_panes) == ("audit", "A2")
    assert [sheet.column_dimensions[letter].width for letter in "AB"] == [10, 60]


def test_a_workbook_cuts_no_cell_in_silence():
    long = ["x" * 40_000]
    with pytest.warns(InputWarning, match="'text' has 1 with more, which were cut"):
        write_table(pd.DataFrame({"text": long}), Path("a.xlsx"))
    with pytest.raises(InputError, match="32,767 characters"):
        write_table(pd.DataFrame({"item": long}), Path("b.xlsx"))
    assert [path.name for path in Path().iterdir()] == ["a.xlsx"]


@pytest.mark.parametrize("name", ["x.pq", "x.csv.bz2", "x.json", "x.pdf", "x.txt"])
def test_only_formats_that_we_write_are_allowed(name):
    with pytest.raises(InputError, match=r"must end in \.csv"):
        check_paths([], {"labels": Path(name)}, {})
    with pytest.raises(InputError, match=r"name in \.html"):
        check_paths([], {"report": Path(name)}, {})


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_full_disk_is_an_error_that_names_the_file(suffix):
    (path := Path(f"full.{suffix}")).symlink_to("/dev/full")
    with pytest.raises(OSError, match=path.name) as error:
        write_table(pd.DataFrame({"item": range(500), "text": "word " * 9}), path)
    assert error.value.errno == errno.ENOSPC


def corrections(files, text):
    (path := Path("fixes.csv")).write_text(text)
    stars = {"stars": files["stars"]}
    return read_gold(path, stars, use="corrections")["stars"].labels


@pytest.mark.parametrize("text", ["", "item,known\n", "item,known\n007,\nother,\n"])
def test_corrections_may_be_none_yet(files, text):
    assert corrections(files, text).tolist() == [None] * 6


def test_corrections_are_never_left_out(files):
    with pytest.raises(InputError, match="not in the votes: 'other'"):
        corrections(files, "item,known\n007,1\nother,2\n")
    assert corrections(files, "item,label,correction\n007,1,3\n")[2] == 3


def test_an_empty_series_or_frame_corrects_nothing(files):
    for nothing in (pd.Series([], dtype=object), pd.DataFrame()):
        found = read_gold(nothing, files, use="corrections")
        assert not any(gold.is_listed.any() for gold in found.values())


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_no_output_replaces_typed_answers(suffix):
    path = Path(f"sheet.{suffix}")
    for column, cell in [("gold", None), ("label", "gold"), ("kept_gold", "x")]:
        ours = {"item": [1, 2], column: [None, cell], "n_votes": 3}
        write_table(pd.DataFrame(ours), path)
        check_outputs([], [path])
    for column in ("gold", "Known", "correction", "label"):
        write_table(pd.DataFrame({"item": [1, 2], column: [None, "x"]}), path)
        for use in ("labels", "model"):
            with pytest.raises(InputError, match="holds answers"):
                check_paths([], {use: path}, {})


def test_answers_are_guarded_however_the_sheet_was_saved():
    book = openpyxl.Workbook()
    for sheet, name in [(book.active, "label"), (book.create_sheet(), "gold")]:
        sheet.append(["item", name])
        sheet.append([1, "x"])
    book.save("two.xlsx")
    Path("wide.txt").write_text("Audit\ngold\titem\r\nx\t1\r\n", "utf-16")
    Path("broken.csv").write_text('item;gold\n1;"x\n')
    for name in ("two.xlsx", "wide.txt", "broken.csv"):
        with pytest.raises(InputError, match="holds answers"):
            check_outputs([], [Path(name)])
    Path("page.html").write_text("<!doctype html>\ngold\nitem,gold\n1,x\n")
    check_outputs([], [Path("page.html")])


def test_our_own_scores_cannot_certify_themselves(files):
    scores = pd.DataFrame({"item": IDS, "label": 1, "n_votes": 2, "rating_sd": 0.1})
    with pytest.raises(InputError, match="cannot certify"):
        read_gold(scores, {"stars": files["stars"]})


@pytest.mark.parametrize("rows", ["007,mood,+ok\n", "007,stars,1\n007,moood,+ok\n"])
def test_a_correction_of_another_question_is_refused(files, rows):
    with pytest.raises(InputError, match="questions not read: 'moo"):
        corrections(files, "item,question,known\n" + rows)
    unanswered = "item,question,known\n007,stars,2\n007,mood,\n"
    assert corrections(files, unanswered)[2] == 2


def test_long_whole_ids_survive_a_workbook():
    write_table(pd.DataFrame({"item": [10**18 + 1], "gold": "x"}), Path("a.xlsx"))
    assert read_by_item("a.xlsx", None, None).index.tolist() == [str(10**18 + 1)]
