"""Ordinary files that are easy to read wrongly, and the limits."""

import bz2
import gzip
import io
import lzma
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import test_io
from test_io import triples, with_labels, workbook

from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import read_votes
from skcrowd.io._files import _sources

read = test_io.read

HEADER = ["item", "worker", "label"]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["TRUE", "FALSE", "1", "0"], ["FALSE", "TRUE"]),
        (["True", "1.0", "0"], [0, 1]),
        (["true", "1", "false", "unsure"], ["false", "true", "unsure"]),
    ],
)
def test_true_and_one_are_a_class(read, labels, classes):
    with pytest.warns(InputWarning, match="same truth value"):
        result = read(with_labels(*labels))
    assert result.votes.classes.tolist() == classes
    assert result.labels_of(["TRUE", "1"]).tolist() == [classes[1]] * 2


def test_one_is_no_truth_value_among_grades(read):
    votes = read(with_labels("true", "1", "2", "3")).votes
    assert votes.classes.tolist() == ["1", "2", "3", "true"]


@pytest.mark.parametrize(
    ("body", "summaries"),
    [
        ("1,y,n\n2,n,n\n3,y,y\n", "Total,3,3\nAgreement,1.0,0.75\n"),
        ("a,y,n\nb,n,n\nc,y,y\n", "\n% yes,67%,33%\nCohen's kappa,0.4,\n"),
        ("a,y,n\nb,n,n\nc,y,y\n", "Summe,3,3\nAnteil,0.5,0.25\n"),
        ("1,y,n\n2,n,n\n3,y,y\n", "Total,3,3\nMajority agreement,2,1\n"),
        ("a,y,n\nb,n,n\n", "Krippendorff's alpha,0.3,\nCount of yes,1,0\n"),
        ("s1,4,5\ns2,1,2\ns3,3,3\n", "Median,3,3\nStd dev,1.5,1.5\n"),
    ],
)
def test_rows_of_summaries_are_dropped_and_counted(read, body, summaries):
    result = read(f"item,r1,r2\n{body}{summaries}")
    assert triples(result) == triples(read(f"item,r1,r2\n{body}"))
    assert result.dropped == {"total or footer row": 2}


def test_summaries_may_stand_anywhere_and_have_a_remark(read):
    text = "item,r1,r2,note\nTotal,2,2,so far\na,y,n,\nSubtotal,1,2,\nb,n,n,\n"
    result = read(text)
    assert result.votes.item_ids.tolist() == ["a", "b"]
    assert result.dropped == {"total or footer row": 2}


@pytest.mark.parametrize(
    "text",
    [
        "item,worker,label\n1,1,good\n1,2,poor\n2,1,good\n2,2,average\n",
        "mood,item,worker\ngood,1,1\npoor,1,2\ngood,2,1\naverage,2,2\n",
        "item,r1,r2\n1,good,poor\n2,good,\n3,average,\n",
        "item,r1,r2\npeace,4,5\nagreement,4,4\n",
        "item,worker,label\n1,w1,4\n2,w1,3\n1,w2,4\n2,Max,3\n",
    ],
)
def test_a_last_vote_is_not_taken_for_a_summary(read, text):
    assert read(text).votes.n_votes == 4


def test_a_last_vote_needs_no_id_beside_it(read):
    assert (
        read("ann,bo\ngood,bad\nbad,bad\naverage,\n", format="wide").votes.n_votes == 5
    )


@pytest.mark.parametrize("name", ["item", None])
def test_parquet_keeps_the_ids_in_a_range_index(read, name):
    index = pd.RangeIndex(101, 105, 2, name=name)
    table = pd.DataFrame({"r1": ["x", "y"], "r2": ["x", "x"]}, index)
    assert read(table.to_parquet()).votes.item_ids.tolist() == [101, 103]
    assert read(table.to_parquet(index=False)).votes.item_ids.tolist() == [1, 2]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "category"])
def test_parquet_labels_have_the_digits_that_were_typed(read, dtype):
    labels = pd.Series(
        [0.1, 0.7, np.nan], dtype="float32" if dtype == "category" else dtype
    )
    table = pd.DataFrame({"item": 1, "worker": [*"abc"], "label": labels.astype(dtype)})
    assert read(table.to_parquet()).votes.classes.tolist() == [0.1, 0.7]


def test_partition_folders_are_columns(tmp_path):
    table = pd.DataFrame({"item": 1, "worker": [*"abc"], "day": ["mon", "tue", "tue"]})
    folder = tmp_path / "task=old" / "votes"
    table.assign(label=["a/b", "c", None]).to_parquet(folder, partition_cols=["label"])
    for paths in (folder, sorted(folder.glob("*/*"))):
        result = read_votes(paths)
        assert triples(result) == {(1, "a", "a/b"), (1, "b", "c")}
        assert result.dropped == {"no label": 1}


def edited(rows, edit):
    book, file = openpyxl.load_workbook(io.BytesIO(workbook(data=rows))), io.BytesIO()
    edit(book["data"])
    book.save(file)
    return file.getvalue()


def test_merged_cells_stand_for_each_of_their_rows(read):
    rows = [["Study"], HEADER, [1, "a", "x"], [None, "b", "y"], [2, "a", "x"]]

    def merge(sheet):
        sheet.merge_cells("A1:C1")
        sheet.merge_cells("A3:A4")

    expected = {(1, "a", "x"), (1, "b", "y"), (2, "a", "x")}
    assert triples(read(edited(rows, merge))) == expected


def test_a_formula_with_no_saved_value_is_pointed_out(read):
    content = workbook(data=[HEADER, [1, "a", "x"], [1, "b", "=C2"]])
    with pytest.warns(InputWarning, match=r"1 formula with no saved value \('C3'\)"):
        assert read(content).votes.n_votes == 1


def test_a_workbooks_escapes_and_dates_are_decoded(read):
    day = pd.Timestamp("2024-03-01").to_pydatetime()
    content = workbook(data=[HEADER, [day, "a_x000D_\nb", "x_x000D_"]])
    assert triples(read(content)) == {("2024-03-01 00:00:00", "a\r\nb", "x")}


def peak_memory(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_empty_formatted_cells_cost_nothing(read):
    def format_far_cells(sheet):
        for row in range(1, 301):
            sheet.cell(row, 16_384).number_format = "0.00"

    rows = [HEADER, *([n, "a", "x"] for n in range(300))]
    content = edited(rows, format_far_cells)
    assert read(content).votes.n_votes == 300
    assert peak_memory(lambda: read(content)) < 5e6  # Padded rows would take 40 MB.


@pytest.mark.parametrize("blank", ["\n", ",,\r\n", '"","",""\n'])
def test_a_spreadsheets_million_blank_rows_are_no_votes(read, blank):
    rows = "".join(f"{n},a,x\n" for n in range(500))
    found = read(f"item,worker,label\n{rows}{blank * 1_048_000}")
    assert triples(found) == {(n, "a", "x") for n in range(500)}
    assert found.dropped == {}


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("votes.csv", content)
    return file.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_packed_files_are_read_up_to_a_limit(read, monkeypatch, pack):
    content = pack(with_labels("x", "y").encode())
    assert read(content).votes.n_votes == 2
    monkeypatch.setattr(_sources, "MAX_UNPACKED_BYTES", 10)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read(content)


def test_counts_have_a_limit(read):
    with pytest.raises(InputError, match="limit is 50,000,000"):
        read("item,a,b\n1,99999999999,1\n", format="counts")


@pytest.mark.parametrize("label", ["±§¶¤😀😀\x01", "Ã©Ã©Ã©Ã©", "\ufffd\ufffd"])
def test_utf8_is_utf8_however_odd_it_looks(read, label):
    assert read(f"item,r1,r2\n1,{label},").votes.classes.tolist() == [label]


LONG = "item,worker,label\n"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (with_labels(*["pos", "negative"] * 15, "oops"), {}, "of 31 is for 'oops'"),
        (with_labels(*["negative"] * 3, "negat"), {}, "of 4 is for 'negat'"),
        (LONG + "1,a,x\n1,b,x\n2,c,x", {}, "any item of 'c'"),
        (LONG + "1,a,x\n2,a,x\n3,b,x\n4,b,x", {}, "any item of 'a', 'b'"),
        (LONG + '"1,000",a,x\n1000,a,x', {}, "'1,000', '1000' look alike"),
        (LONG + "1 000,a,x\n1000,a,x", {}, "'1 000', '1000' look alike"),
        (LONG + "'-a,a,x\n-a,a,x", {}, "look alike"),
        (with_labels("Yes", "Y", "No"), {}, "'Y', 'Yes' look alike"),
        (with_labels(*(f"0.{n}0" for n in range(6))), {}, "pass `numeric`"),
        (with_labels("x"), {"label_map": {"z": "x"}}, "`label_map` names 'z'"),
        (with_labels("x"), {"missing_values": "?"}, r"`missing_values` names '\?'"),
        (with_labels("a", "a;b"), {}, "such as those with 'a'"),
        (with_labels("a", "['a', 'b"), {"option": "a"}, "no whole list"),
        ("item,r1,r2,r1 note\n1,x,x,hm", {"raters": "r*"}, "named like notes"),
    ],
)
def test_likely_misreads_draw_a_warning(read, text, options, message):
    with pytest.warns(InputWarning, match=message):
        read(text, **options)


@pytest.mark.parametrize("header", ["rater,s1,s2", "Name,s1,s2", ",s1,s2"])
@pytest.mark.parametrize("title", ["", "Our study\n"])
def test_answers_that_are_named_like_columns_are_no_header(read, title, header):
    text = f"{title}{header}\nann,text,answer\nbob,answer,answer\ncy,text,text\n"
    assert read(text, format="survey").votes.n_votes == 6


def test_a_title_may_be_as_wide_as_the_table(read):
    text = "Exported by,Ann,2024\nitem,worker,label\n1,a,x\n"
    assert triples(read(text)) == {(1, "a", "x")}


@pytest.mark.parametrize(
    ("last", "is_item"),
    [
        ("total,1,1", True),
        ("mean,1,0", True),
        ("total,2,1", False),
        ("Total,3,3", False),
        ("Total,9,8", False),
        ("mean,0.67,0.33", False),
    ],
)
def test_an_item_may_be_called_total(read, last, is_item):
    result = read(f"item,r1,r2\nprice,1,1\ndate,1,0\nvendor,0,0\n{last}\n")
    assert len(result.votes) == 3 + is_item


@pytest.mark.parametrize("n_zeros", [1, 4096])
@pytest.mark.parametrize("text", [LONG + "1,a,x\n", LONG + "1,a,x", '{"item": 1}', ""])
def test_a_file_that_ends_in_nul_bytes_is_damaged(read, text, n_zeros):
    with pytest.raises(InputError, match="damaged"):
        read(text + "\0" * n_zeros)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("fault", ['"x', '"x"y'])
def test_a_stray_quote_is_reported_at_its_line(read, fault, ending):
    text = f'{LONG}1,a,x\n"two\nlines",b,{fault}\n' + "2,a,x\n" * 50 + '3,a,"x"\n'
    with pytest.raises(InputError, match="At line 4 a quote"):
        read(text.replace("\n", ending))


def test_a_hidden_sheet_is_read_only_if_named(read):
    def add_draft(sheet):
        draft = sheet.parent.copy_worksheet(sheet)
        draft.title, draft.sheet_state, draft["C2"] = "draft", "hidden", "y"

    content = edited([HEADER, [1, "a", "x"]], add_draft)
    assert triples(read(content)) == {(1, "a", "x")}
    assert triples(read(content, sheet="draft")) == {(1, "a", "y")}


def test_a_workbooks_numbers_have_15_digits(read):
    rows = [HEADER, [1, "a", 0.1 + 0.7], [1, "b", 0.8]]
    for numeric in (False, True):
        assert read(workbook(data=rows), numeric=numeric).votes.classes.tolist() == [
            0.8
        ]
    third = read(with_labels(1 / 3))
    assert third.labels_of(["0.333333333333333"])[0] == third.votes.classes[0]


@pytest.mark.parametrize("options", [{}, {"worker": "who"}, {"worker": "0"}])
def test_a_refusal_keeps_to_a_few_lines(read, options):
    names = [
        f"How clear is the sentence that you see as number {n}?" for n in range(60)
    ]
    with pytest.raises(InputError) as error:
        read(",".join(["0", *names]) + "\n" + "x," * 60 + "x\n", **options)
    assert len(str(error.value).partition(": ")[2]) < 700
