"""Each layout and platform as other tools and other people save it."""

import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import test_io
from test_io import triples, workbook

from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import read_questions, read_votes
from skcrowd.io._files import _csv
from skcrowd.io._files._content import read_table
from skcrowd.io._json import parse_cell
from skcrowd.io._names import Hints

read = test_io.read


def items(result):
    return result.votes.item_ids.tolist()


def totals(result):
    votes = result.votes
    return dict(zip(votes.classes, votes.class_counts().sum(axis=0), strict=True))


def lines(records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("marks", [("", ""), (".1", ".2"), ("2", "3")])
def test_a_form_that_repeats_its_questions_keeps_the_first_item(tmp_path, marks):
    header = ",".join(f"Mood?{mark},Sure?{mark}" for mark in ("", *marks))
    path = tmp_path / "form.csv"
    path.write_text(f"Name,{header}\nAl,sad,y,glad,n,sad,y\nBo,sad,n,sad,n,glad,y")
    mood, sure = read_questions(path, format="survey").values()
    assert (totals(mood), totals(sure)) == ({"glad": 2, "sad": 4}, {"n": 3, "y": 3})
    assert read_votes(path, format="survey", label="Mood?").votes.n_votes == 6


def test_a_repeated_header_names_all_its_columns(read):
    form = "Name,Mood?,Sure?,Mood?,Sure?\nAl,sad,y,glad,n\nBo,sad,n,sad,n"
    assert totals(read(form, format="survey", item="Mood?")) == {"glad": 1, "sad": 3}


@pytest.mark.parametrize(
    "form",
    [
        "Subject,A,B\n3,1,2\n1,2,2\n2,3,1\n9,1,1",
        "Row,A,B\n1,1,2\n2,2,2\n3,3,1\n4,1,1",
        "Name,A,B,Total\nAl,1,2,3\nBo,2,2,4\nCy,3,1,4\nDi,1,1,2",
        "ID,Total points,A,Points - A,B,Feedback - B\n5,,1,,2,\n6,,2,,2,\n7,,3,,1,\n"
        "8,,1,,1,",
        "Respondent ID,Custom Data 1,A,B\n,,Response,Response\n11,,1,2\n12,,2,2\n"
        "13,,3,1\n14,,1,1",
        "Name,A,B,B_4_TEXT\nAl,1,2,\nBo,2,2,\nCy,3,1,\nDi,1,1,",
    ],
)
def test_what_stands_beside_a_surveys_items_is_no_vote(read, form):
    result = read(form, format="survey")
    assert (items(result), totals(result)) == (["A", "B"], {1: 4, 2: 3, 3: 1})


def test_a_question_beside_a_series_is_no_item(read):
    form = "Name,Native speaker?,S1,S2,S3\nAl,y,y,n,n\nBo,n,y,y,n"
    with pytest.warns(InputWarning, match="unlike the rest: 'Native speaker"):
        assert items(read(form, format="survey")) == ["S1", "S2", "S3"]


@pytest.mark.parametrize("header", ["Pic,Pic 2,Pic 3,Pic 4", "Pic?,Pic?,Pic?,Pic?"])
def test_the_first_of_a_series_needs_no_number(read, header):
    form = f"Name,{header}\nAl,y,y,n,n\nBo,n,y,y,n"
    assert len(items(read(form, format="survey"))) == 4


def test_a_worker_may_be_called_task(read):
    assert read("worker,item,label\ntask,,\na,1,x\nb,1,y").votes.n_votes == 2


def test_sliders_are_items_though_no_score_repeats(read):
    rows = "".join(f"p{n}x,{n},{n + 30},{n + 60}.5\n" for n in range(30))
    result = read(f"Name,Clip 1,Clip 2,Clip 3\n{rows}", format="survey", numeric=True)
    assert result.votes.n_votes == 90


def test_options_joined_by_commas_need_not_all_stand_alone(tmp_path):
    path = tmp_path / "votes.csv"
    path.write_text('item,worker,pets\n1,a,"cat, dog"\n1,b,cat\n2,a,"dog, owl"')
    assert list(read_questions(path)) == ["pets: cat", "pets: dog", "pets: owl"]
    with pytest.warns(InputWarning, match="selected options"):
        read_votes(path)
    path.write_text('item,worker,ok\n1,a,"Yes, fully"\n1,b,Yes\n2,a,"No, not at all"')
    assert list(read_questions(path)) == ["ok"]


@pytest.mark.parametrize("name", ["question", "image", "gold", "truth"])
def test_a_counted_class_may_be_named_like_a_role(read, name):
    result = read(f"clip,{name},b,c\nx,2,1,0\ny,0,3,0\nz,1,0,2", format="counts")
    assert items(result) == ["x", "y", "z"]
    assert totals(result) == {name: 3, "b": 4, "c": 2}


@pytest.mark.parametrize("name", ["class", "majority_label", "year", "topic_id"])
def test_numbers_that_describe_an_item_are_no_counts(read, name):
    table = f"item,count,yes,no,{name}\na,3,2,1,1\nb,4,0,4,0\nc,3,3,0,1"
    with pytest.warns(InputWarning, match=f"by their names: '{name}'"):
        assert totals(read(table, format="counts")) == {"yes": 5, "no": 5}


def test_a_class_that_is_the_others_sum_by_chance_is_reported(read):
    with pytest.warns(InputWarning, match="'c' is read as the others' sum"):
        read("item,a,b,c\nx,1,1,2\ny,2,0,2\nz,0,3,3", format="counts")


def test_counts_in_rows(read):
    table = "item,label,count\nx,cat,3\nx,dog,1\ny,dog,4"
    with pytest.warns(InputWarning, match="format='counts'"):
        read(table, worker="@none")
    counts = read(table, format="counts").votes.class_counts()
    assert counts.tolist() == [[3, 1], [0, 4]]


def test_nested_answers_in_a_wrapper_or_in_each_workers_list(read):
    expected = {(1, "a", "x"), (2, "a", "y"), (1, "b", "y")}
    wrapped = json.dumps({"annotations": {1: {"a": "x", "b": "y"}, 2: {"a": "y"}}})
    assert triples(read(wrapped, format="nested")) == expected
    lists = {"a": [], "b": []}
    for item, worker, label in sorted(expected):
        lists[worker].append({"item": item, "label": label})
    assert triples(read(json.dumps(lists), worker="@outer")) == expected
    with pytest.warns(InputWarning, match="worker='@outer'"):
        read(json.dumps(lists), format="nested")


def test_a_wide_tables_majority_is_no_rater(read):
    with pytest.warns(InputWarning, match="summaries: 'majority'"):
        result = read("item,al,bo,majority\n1,x,x,x\n2,y,x,y", format="wide")
    assert result.votes.worker_ids.tolist() == ["al", "bo"]


def test_a_row_of_sums_in_any_language(read):
    table = "item,r1,r2\n1,1,2\n2,2,2\n3,1,1\n"
    assert items(read(table + "Summe,4,5")) == [1, 2, 3]
    assert len(items(read(table.replace("\n1", "\na") + "d,4,5"))) == 4


def test_pivots_as_pandas_saves_them(read):
    votes = [(item, f"w{n}", "xy"[n]) for item in (5, 6, 7) for n in (0, 1)]
    table = pd.DataFrame(votes, columns=["item", "worker", "label"])
    pivot = table.pivot(index="item", columns="worker")
    assert triples(read(pivot.to_csv())) == set(votes)
    named = pivot["label"].set_axis(pd.RangeIndex(5, 8, name="pic"))
    assert triples(read(named.to_parquet())) == set(votes)


@pytest.mark.parametrize("ids", [["p", "q", "r"], [70, 50, 60]])
def test_pandas_row_numbers_do_not_replace_a_column_of_ids(read, ids):
    table = pd.DataFrame({"clip": ids, "r1": [1, 2, 0], "r2": [2, 1, 3]})
    assert items(read(table.to_parquet())) == sorted(ids)
    assert items(read(table.to_parquet(), format="counts")) == sorted(ids)
    assert items(read(table[["r1", "r2"]].to_parquet())) == [0, 1, 2]


@pytest.mark.parametrize("is_stale", [True, False])
def test_zero_may_stand_in_for_a_formulas_value(read, is_stale):
    book, saved, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.calculation.fullCalcOnLoad = is_stale
    for row in [["item", "r1", "r2"], [1, 1, "=B2"], [2, 0, 1]]:
        book.active.append(row)
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            text = (
                old.read(name)
                .replace(b"<v />", b"<v></v>")
                .replace(b"<v/>", b"<v></v>")
            )
            new.writestr(name, text.replace(b"<v></v>", b"<v>0</v>"))
    if is_stale:
        with pytest.warns(InputWarning, match="no saved value"):
            assert read(changed.getvalue()).votes.n_votes == 3
    else:
        assert read(changed.getvalue()).votes.n_votes == 4


def test_a_remark_is_not_taken_for_a_question_on_which_all_agree(read):
    export = (
        "annotation_id,annotator,id,why,mood\n1,1,1,irony,+\n2,2,1,,+\n3,1,2,typo,x"
    )
    with pytest.warns(InputWarning, match="Taken for remarks.*'why'"):
        assert read(export).question == "mood"
    assert read(export, label="why").question == "why"


def classifications(*rows):
    table = pd.DataFrame(rows, columns=["user_name", "subject_ids", "annotations"])
    table["annotations"] = table["annotations"].map(json.dumps)
    return table.rename_axis("classification_id").to_csv()


def test_zooniverse_drop_downs_left_open_and_subjects_in_any_order(read):
    chosen = [{"task": "T0", "value": [{"select_label": "Land", "label": "Peru"}]}]
    left = [{"task": "T0", "value": [{"select_label": "Land"}]}]
    export = classifications(("a", "1;2", chosen), ("b", "2;1", chosen), ("a", 3, left))
    assert triples(read(export)) == {("1;2", "a", "Peru"), ("1;2", "b", "Peru")}


def test_zooniverse_keeps_a_choice_whole_and_tasks_of_one_wording_apart(read):
    def tasks(value):
        return [{"task": t, "task_label": "Cat?", "value": value} for t in ("T0", "T1")]

    export = classifications(*((v, 1, tasks(v)) for v in ("Yes", "No", "Yes,No")))
    assert totals(read(export, label="T1")) == {"No": 1, "Yes": 1, "Yes,No": 1}
    with pytest.raises(InputError, match="Several tasks ask 'Cat"):
        read(export, label="Cat?")


def prodigy(*tasks):
    shared = {"_input_hash": 1, "text": "t", "answer": "accept"}
    return lines(shared | {"_annotator_id": w} | task for task in tasks for w in "ab")


def test_prodigy_tasks_on_one_input_are_different_items(read):
    spans = ({"_task_hash": n, "spans": [{"start": n}]} for n in (7, 8))
    assert items(read(prodigy(*spans))) == [7, 8]
    choices = ({"label": name, "options": [{"id": 0}], "accept": [0]} for name in "XY")
    assert items(read(prodigy(*choices))) == ["1 | X", "1 | Y"]


def test_prodigy_tells_choices_from_other_tasks(read):
    assert totals(read(prodigy({"label": "X", "accept": []}))) == {"accept": 2}
    choice = {"options": [{"id": "x"}], "accept": ["x"]}
    rejected = choice | {"_input_hash": 2, "text": "u", "answer": "reject"}
    assert read(prodigy(choice, rejected), label="accept").dropped == {"rejected": 2}
    with pytest.warns(InputWarning, match="Only choices are read, and not 2 tasks"):
        read(prodigy(choice, {"_input_hash": 2, "label": "X"}))
    with pytest.raises(InputError, match="spans or regions"):
        read(prodigy({"_view_id": "blocks", "spans": [{"start": 0}]}))


def test_doccano_members_and_labels_with_odd_marks(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("_bo.csv", "id,text,label,Comments\n1,t,C##Go,[]")
        archive.writestr("al.csv", "id,text,label,Comments\n1,t,Go,[]")
    result = read_votes(tmp_path / "export.zip", option="C#")
    assert triples(result) == {(1, "_bo", "yes"), (1, "al", "no")}


def test_argilla_responses_that_cannot_be_parsed_are_not_dropped(read):
    export = "id,q.responses,q.responses.users\n1,[3],['a']\n2,[3 4],['a' 'b']"
    with pytest.raises(InputError, match="as NumPy prints them"):
        read(export)


def cells_of(tmp_path, content, **hints):
    (path := tmp_path / "table").write_bytes(content)
    return read_table(path, Hints((), **hints)).cells.to_numpy().tolist()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("separator", [",", "\t", "|", " "])
def test_rows_of_any_width_keep_their_order(tmp_path, separator, ending):
    text = ' \nitem,worker,label\n1,a\n\n2,b,5"x\n3, "c",y,,\n4\n5,"d""",z,\n6,e,x'
    content = text.replace(",", separator).replace("\n", ending).encode()
    assert cells_of(tmp_path, content) == [
        ["1", "a", ""],
        ["2", "b", '5"x'],
        ["3", "c", "y"],
        ["4", "", ""],
        ["5", 'd"', "z"],
        ["6", "e", "x"],
    ]


def test_a_short_row_does_not_shift_the_text_that_spans_point_into(tmp_path):
    content = b"item,worker,text\n1,a,  In Oslo\n2,a\n"
    (path := tmp_path / "table").write_bytes(content)
    assert read_table(path, Hints()).padded["text"].tolist() == ["  In Oslo", ""]


def test_a_long_row_is_reported_at_its_line(read):
    with pytest.raises(InputError, match="Line 7 has 5 cells"):
        read('Title\n\nitem,worker,label\n1,a,"x\ny"\n\n2,a,x,,y\n3,a,x,y\n')


def test_rows_have_a_limit(read, monkeypatch):
    monkeypatch.setattr(_csv, "MAX_ROW_BYTES", 1000)
    rows = "item,worker,label\n" + "".join(f"{n},a,x\n{n},b\n" for n in range(500))
    assert items(read(rows)) == list(range(500))
    with pytest.raises(InputError, match="longer than the limit of 1,000 bytes"):
        read(rows + "1,c," + "x" * 3000 + "\n")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize("label", ["€5", "猫", "Ã©", "😀"])
def test_unicode_is_never_taken_for_another_encoding(read, label, encoding):
    for mark in ("", "\ufeff"):
        content = f"{mark}item,worker,label\n1,a,{label}".encode(encoding)
        assert triples(read(content)) == {(1, "a", label)}


def test_utf_16_that_is_cut_within_a_letter_is_refused(read):
    with pytest.raises(InputError, match="pass `encoding`"):
        read("item,worker,label\n1,a,yes".encode("utf-16")[:-1])


TEXTS = ["won't", 'say "hi"', "both ' and \"", "a\xa0b\n\\x41", "\U000e0001", "(None)"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (TEXTS, TEXTS),
        (np.array(TEXTS * 5), TEXTS * 5),
        (json.dumps(TEXTS), TEXTS),
        (("a",), ["a"]),
        ({"a"}, ["a"]),
        ([(0, 3, "LOC")], [["0", "3", "LOC"]]),
        ({1: "a", "b": None, "c": [True]}, {"1": "a", "b": None, "c": [True]}),
        ("[it's unclear]", "[it's unclear]"),
    ],
)
def test_a_cell_is_read_as_pandas_saves_it(value, expected):
    assert parse_cell(str(value)) == expected


def with_cells(**cells):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["item", "worker", "label"], [1, "a", "x"], [1, "b"]]:
        book.active.append(row)
    for name, value in cells.items():
        book.active[name] = value
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("cell", ["XFD1048576", "XFD6000", "CA1048576"])
def test_a_stray_cell_far_away_is_refused_before_it_takes_memory(read, cell):
    with pytest.raises(InputError, match=r"nearly empty.*Delete any stray cells"):
        read(with_cells(**{cell: "x"}))


def test_a_cell_with_an_error_is_pointed_out(read):
    with pytest.warns(InputWarning, match=r"1 cell with an error .*\('C3'\)"):
        assert read(with_cells(C3="#REF!")).dropped == {"no label": 1}
    assert read(with_cells(C3="#N/A")).dropped == {"no label": 1}


def test_a_table_may_begin_anywhere_on_its_sheet(read):
    rows = [["item", "worker", "label"], ["007", "a", "x"], [None, "b", "y"]]
    content = workbook(data=[[], [], *([None, None, *row] for row in rows)])
    book, file = openpyxl.load_workbook(io.BytesIO(content)), io.BytesIO()
    book["data"].merge_cells("C4:C5")
    book.save(file)
    assert triples(read(file.getvalue())) == {("007", "a", "x"), ("007", "b", "y")}


@pytest.mark.parametrize(
    "part",
    ["xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/worksheets/sheet1.xml"],
)
def test_a_workbook_with_a_broken_part_is_refused(read, part):
    changed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(with_cells())) as old,
        zipfile.ZipFile(changed, "w") as new,
    ):
        for name in old.namelist():
            text = old.read(name)
            new.writestr(name, text[: len(text) * 2 // 3] if name == part else text)
    with pytest.raises(InputError, match="Cannot read this as an Excel workbook"):
        read(changed.getvalue())
