"""brat, CoNLL, COCO and MTurk's templates come in, and trainers load what goes out."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from skcrowd import Job, Project
from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import read_comparisons, read_marks, read_votes, write_marks

EXPORTS = Path(__file__).parent / "exports"
pytestmark = pytest.mark.filterwarnings("ignore:No column names the workers")


@pytest.fixture
def tree(tmp_path):
    def save(files):
        for name, text in files.items():
            (path := tmp_path / "job" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        return tmp_path / "job"

    return save


def marked(file):
    texts = file.item_data["text"]
    rows = file.marks.itertuples()
    return [(m.worker, texts[m.item][m.start : m.end], m.label) for m in rows]


ONE, TWO = "item,label\n1,cat\n2,dog\n", "Item,Label\n3,cat\n4,cat\n"


@pytest.mark.parametrize(
    "files",
    [
        {"p.csv": ONE + "3,cat\n4,cat", "q.csv": TWO + "1,cat\n2,dog"},
        {"p/a.csv": ONE, "p/b.csv": TWO, "q/a.csv": ONE, "q/b.csv": TWO},
        {"a/p.csv": ONE, "b/p.csv": TWO, "a/q.csv": ONE, "b/q.csv": TWO},
        {"p/p_a.csv": ONE, "p/p_b.csv": TWO, "q/q_a.csv": ONE, "q/q_b.csv": TWO},
    ],
)
def test_a_worker_is_a_file_or_a_folder(tree, files):
    with pytest.warns(InputWarning, match="read as one: 'p', 'q'"):
        votes = read_votes(folder := tree(files)).votes
    assert (votes.worker_ids.tolist(), votes.n_votes) == (["p", "q"], 8)
    n_workers = 4 if "a/p.csv" in files else 2
    assert read_votes(folder, worker="@file").votes.shape == (4, n_workers)


def test_a_worker_is_a_sheet_unless_one_holds_the_answers(tmp_path):
    def workbook(*names):
        with pd.ExcelWriter(path := tmp_path / "coders.xlsx") as book:
            for name in names:
                table = pd.DataFrame({"item": [1, 2], "label": ["cat", "dog"]})
                table.to_excel(book, sheet_name=name, index=False)
        return path

    assert read_votes(workbook("p", "q")).votes.worker_ids.tolist() == ["p", "q"]
    with pytest.raises(InputError, match="'Gold' may hold the right answers"):
        read_votes(workbook("p", "q", "Gold"))


@pytest.mark.parametrize("other", [TWO, "item,label\n1,red\n2,blue\n"])
def test_batches_and_questions_are_no_workers(tree, other):
    with pytest.raises(InputError, match="no worker column"):
        read_votes(tree({"a.csv": ONE, "b.csv": other}))


@pytest.mark.parametrize(
    "text",
    [
        "item\tA\tB\n1\tA\tB\n2\tB\tB\n",
        "item,A,B\n<annotation id=1><size>,A,B\n2,B,B\n",
        '{"version": 1, "item": 1, "A": "A", "B": "B", "shapes": 3}',
    ],
)
def test_a_table_is_not_taken_for_marks(tree, text):
    votes = read_votes(tree({"votes.tsv": text}), raters=["A", "B"]).votes
    assert votes.worker_ids.tolist() == ["A", "B"]


def test_a_judge_of_pairs_is_a_file(tree):
    pairs = "prompt,left,right,winner\n1,x,y,left\n1,x,z,left\n"
    found = read_comparisons(tree({"p.csv": pairs, "q.csv": pairs}))
    assert found.worker_ids.tolist() == ["p", "q"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_brat(tree, newline):
    text = "Bo saw\nNew\nYork and Bo ran.".replace("\n", newline)
    lines = "T1\tLOC 7 10;11 15\tNew York\nT2\tPER 0 2;20 22\tBo Bo\nR1\tIn Arg1:T2\n"
    files = {"p/d.ann": lines, "q/d.ann": "", "q/annotation.conf": ""}
    with pytest.warns(InputWarning) as caught:
        found = read_marks(tree(files | {"p/d.txt": text, "q/d.txt": text}))
    assert {"several pieces", "relations"} <= {
        w
        for w in ("several pieces", "relations")
        for c in caught
        if w in str(c.message)
    }
    assert [words for _, words, _ in marked(found)] == [f"New{newline}York", "Bo", "Bo"]
    assert found.marks.start.iloc[-1] == text.rindex("Bo")
    assert found.seen.to_numpy().tolist() == [["d", "p"], ["d", "q"]]


@pytest.mark.parametrize(
    "tags",
    [
        "B-PER I-PER B-PER O",
        "I-PER I-PER B-PER O",
        "B-PER E-PER S-PER O",
        "B-PER L-PER U-PER O",
        "B-PER I-per B-PER o",
    ],
)
@pytest.mark.parametrize(
    "line", ["{1} {2}", "{1} NN\t{2}", "{1} NN B-NP {2}", "{0}\t{1}\t{2}\r"]
)
def test_conll_in_any_scheme(tree, tags, line):
    rows = zip(range(1, 5), ["Ada", "King", "Bo", "#"], tags.split(), strict=True)
    sentence = "\n".join(line.format(*row) for row in rows)
    other = "# a comment\n" + line.format(1, "Hi", "O") + "\n\n"
    with pytest.warns(InputWarning, match="Only one worker has 1 text"):
        found = read_marks(tree({"p.txt": other + sentence, "q.conll": sentence}))
    assert marked(found) == [(w, x, "PER") for w in "pq" for x in ("Ada King", "Bo")]
    assert found.seen.groupby("item").size().tolist() == [1, 2]


def test_conll_with_nested_layers_and_words_with_spaces(tree):
    text = "New York\tB-ORG\tB-LOC\nTimes\tI-ORG\tO\n"
    with pytest.warns(InputWarning, match="as one worker's"):
        found = read_marks(tree({"p.tsv": text, "q.tsv": text}))
    assert marked(found)[:2] == [
        ("p", "New York Times", "ORG"),
        ("p", "New York", "LOC"),
    ]


def test_conll_with_a_column_for_each_worker(tree):
    with pytest.warns(InputWarning, match="Each column"):
        found = read_marks(tree({"all.conll": "Ada B-PER O ?\nran O O ?\n"}))
    assert marked(found) == [("column 2", "Ada", "PER")]
    assert found.seen.worker.tolist() == ["column 2", "column 3"]


def test_conll_as_label_studio_writes_it():
    found = read_marks(EXPORTS / "label_studio.conll")
    assert [words for _, words, _ in marked(found)] == ["Mira", "Oslo"] * 3 + [
        "Mira"
    ] * 3


def test_coco_goes_by_names_and_not_by_ids():
    found = read_marks(sorted(EXPORTS.glob("coco_*.zip")))
    assert found.marks.to_numpy().tolist() == [
        ["kite.jpg", "coco_first", 10, 20, 50, 70, "kite"],
        ["kite.jpg", "coco_second", 12, 20, 52, 70, "kite"],
    ]
    assert (len(found.seen), found.item_data.width.tolist()) == (4, [200, 80])


@pytest.mark.parametrize("is_packed", [False, True])
def test_mturk_s_templates(is_packed):
    def batch(answer, **inputs):
        cells = {"Answer.taskAnswers": json.dumps([answer])}
        if not is_packed:
            flat = pd.json_normalize(answer).to_dict("records")[0]
            cells = {f"Answer.{k}": json.dumps(v) for k, v in flat.items()}
        cells |= {f"Input.{name}": value for name, value in inputs.items()}
        status = {"WorkerId": ["p", "q"], "AssignmentStatus": ["Approved", "Rejected"]}
        return read_marks(pd.DataFrame({"HITId": "h", **status, **cells}))

    entity = {"startOffset": 3, "endOffset": 7, "label": "LOC"}
    found = batch({"crowd-entity-annotation": {"entities": [entity]}}, s="In Oslo")
    assert (marked(found), found.dropped) == ([("p", "Oslo", "LOC")], {"rejected": 1})
    box = {"left": 1, "top": 2, "width": 3, "height": 4, "label": "cat"}
    size = {"inputImageProperties": {"width": 80, "height": 60}}
    found = batch({"result": {"boundingBoxes": [box], **size}}, image_url="k.jpg")
    assert found.marks.iloc[0, 2:].tolist() == [1, 2, 4, 6, "cat"]
    assert found.item_data.loc["h"].tolist() == ["k.jpg", 80, 60]


TEXTS = pd.DataFrame({"text": ["  \U0001f680 New  York's e-bikes,\nok", "Hi"]}, [7, 8])
SPANS = pd.DataFrame(
    [(7, 4, 13, "big city", 1), (7, 9, 13, "PER", 0.6), (7, 18, 22, "THING", 1)],
    columns=["item", "start", "end", "label", "score"],
)


def test_spacy_loads_the_doc_bin(tmp_path):
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    with pytest.warns(InputWarning, match="lack 1 span"):
        write_marks(SPANS, tmp_path / "train.spacy", TEXTS)
    docs = [*DocBin().from_disk(tmp_path / "train.spacy").get_docs(Vocab())]
    assert [doc.text for doc in docs] == TEXTS["text"].tolist()
    entities = [(e.text, e.label_) for e in docs[0].ents]
    assert entities == [("New  York", "big city"), ("bike", "THING")]
    assert len(docs[0].spans["sc"]) == 3
    assert docs[1][0].ent_iob_ == "O"


def test_spacy_converts_the_conll_and_we_read_it_back(tmp_path):
    from spacy.training.converters import conll_ner_to_docs

    write_marks(SPANS.drop(1), path := tmp_path / "train.conll", TEXTS)
    (doc,) = conll_ner_to_docs(path.read_text("utf-8"), no_print=True)
    expected = [("New York", "big_city"), ("bike", "THING")]
    assert [(e.text, e.label_) for e in doc.ents] == expected
    assert [mark[1:] for mark in marked(read_marks(path))] == expected
    with pytest.raises(InputError, match="need the text"):
        write_marks(SPANS, path)


@pytest.fixture(scope="module")
def kites():
    return Job(sorted(EXPORTS.glob("coco_*.zip"))).run()


def test_pycocotools_loads_the_boxes(kites, tmp_path):
    from pycocotools.coco import COCO

    kites.write(tmp_path / "boxes.json")
    coco = COCO(tmp_path / "boxes.json")
    sizes = [(i["file_name"], i["width"], i["height"]) for i in coco.imgs.values()]
    assert sizes == [("kite.jpg", 200, 100), ("sky.jpg", 80, 60)]
    (box,) = coco.loadAnns(coco.getAnnIds(catIds=coco.getCatIds(["kite"])))
    assert box["bbox"] == [11, 20, 40, 50]


def test_yolo_has_centres_and_sizes_as_shares(kites, tmp_path):
    kites.write(tmp_path / "boxes.zip")
    with zipfile.ZipFile(tmp_path / "boxes.zip") as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    numbers = [*map(float, files["labels/kite.txt"].split())]
    assert numbers == [0, 31 / 200, 45 / 100, 40 / 200, 50 / 100]
    assert files["labels/sky.txt"] == ""
    assert 'names: ["kite"]' in files["data.yaml"]
    with pytest.raises(InputError, match="needs each image's size"):
        write_marks(kites.labels, tmp_path / "other.zip")


def test_boxes_in_shares_are_scaled_for_coco_and_not_for_yolo(tmp_path):
    boxes = pd.DataFrame(
        [("a.1", 0, 0, 0.5, 1)], columns=["item", "x0", "y0", "x1", "y1"]
    )
    for name in "boxes.zip", "boxes.json":
        write_marks(
            boxes, tmp_path / name, pd.DataFrame({"width": 80, "height": 60}, ["a.1"])
        )
    line = zipfile.Path(tmp_path / "boxes.zip", "labels/a.1.txt").read_text()
    assert [*map(float, line.split())] == [0, 0.25, 0.5, 0.5, 1]
    coco = json.loads((tmp_path / "boxes.json").read_text())
    assert coco["annotations"][0]["bbox"] == [0, 0, 40, 60]


@pytest.mark.parametrize("name", ["boxes.txt", "boxes.conll", "boxes.xml"])
def test_an_unknown_ending_is_refused_with_the_list(kites, tmp_path, name):
    with pytest.raises(InputError, match=r"\.parquet.*\.spacy.*COCO.*YOLO"):
        kites.write(tmp_path / name)
    assert not [*tmp_path.iterdir()]


@pytest.mark.usefixtures("no_plots")
def test_the_report_has_precision_and_recall_for_each_label():
    rows = [(i, w, 0, 3, "PER") for i in range(4) for w in "ab"]
    marks = pd.DataFrame(rows, columns=["item", "worker", "start", "end", "label"])
    gold = marks[::2].drop(columns="worker").assign(label=["PER"] * 3 + ["LOC"])
    result = Job(marks, gold=gold, new_class="LOC").run()
    place, person = result.summary["audit_by_label"]
    assert (place["n_gold"], place["recall"]["estimate"]) == (1, 0)
    assert (person["precision"]["estimate"], person["recall"]["estimate"]) == (0.75, 1)
    assert "In the gold" in result._page


@pytest.mark.parametrize(
    ("name", "text", "tool"),
    [
        ("a.xml", "<annotation><filename>a</filename><size></size>", "Pascal VOC"),
        ("a.xml", "<?xml?><annotations>\n<version>1.1</version>", "CVAT"),
        ("a.txt", "0 0.5 0.5 0.25 0.25\n", "YOLO"),
        ("a.tsv", "#FORMAT=WebAnno TSV 3.3\n", "WebAnno"),
        ("a.json", '{"version": "5", "flags": {}, "shapes": []}', "LabelMe"),
    ],
)
def test_another_tool_s_marks_are_named(tree, name, text, tool):
    folder = tree({name: text})
    for path in folder, folder / name:
        with pytest.raises(InputError, match=f"{tool}.*Make a table"):
            Job(path).run()


@pytest.mark.parametrize("name", ["q", "q/d.ann", "q.csv"])
@pytest.mark.filterwarnings("ignore:.worker. has changed")
def test_a_project_knows_a_worker_s_file_again(tree, tmp_path, name):
    files = {"d.ann": "T1\tPER 0 2\tBo", "d.txt": "Bo ran"}
    files = {f"{w}/{n}": text for w in "pq" for n, text in files.items()}
    folder = tree({"p.csv": ONE, "q.csv": ONE} if name == "q.csv" else files)
    Project(tmp_path / "project").update(folder)
    project = Project(tmp_path / "project", worker="@file" if "." in name else None)
    assert sorted(project.update(folder / name).workers["worker"]) == ["p", "q"]


def test_brat_s_subfolders_and_an_expert_s_folder(tree):
    files = {}
    for name, text in ("news/d", "Bo ran"), ("blog/d", "Al sat"):
        for worker in "job/p", "job/q", "expert":
            files[f"{worker}/{name}.ann"] = f"T1\tPER 0 2\t{text[:2]}"
            files[f"{worker}/{name}.txt"] = text
    folder = tree(files)
    with pytest.warns(InputWarning, match="Matched by text"):
        result = Job(folder / "job", known=folder / "expert" / "news").run()
    assert result.labels[["item", "source"]].to_numpy().tolist() == [
        ["blog/d", "votes"],
        ["news/d", "known"],
    ]


@pytest.mark.filterwarnings("ignore:Passed over")
def test_a_folder_of_archives_and_its_own_output_as_gold(kites, tree):
    folder = tree({"notes.md": ""})
    for path in EXPORTS.glob("coco_*.zip"):
        (folder / path.name).write_bytes(path.read_bytes())
    kites.write(output := folder.parent / "boxes.json")
    with pytest.raises(InputError, match="own labels"):
        Job(folder, gold=output).run()


@pytest.mark.parametrize("ending", ["csv", "conll"])
@pytest.mark.filterwarnings("ignore:No item has two votes")
def test_a_project_keeps_apart_workers_whose_files_share_a_name(tree, tmp_path, ending):
    text = ONE if ending == "csv" else "Ada B-PER\nran O\n\nBo B-PER\n"
    later = text if ending == "csv" else "Bo B-PER\n"
    folder = tree({f"p/labels.{ending}": text, f"q/labels.{ending}": later})
    project = Project(tmp_path / "project", worker="@file" if ending == "csv" else None)
    for worker in "pqq":
        result = project.update(folder / worker)
    assert (len(result.workers), result.labels["item"].nunique()) == (2, 2)


def test_a_gold_file_is_noticed_beside_final_ones(tree):
    with pytest.raises(InputError, match="right answers"):
        read_votes(tree({f"{n}.csv": ONE for n in ("p_final", "q_final", "gold")}))


def test_a_tenth_of_the_items_in_common_makes_workers(tree):
    def table(first):
        return "item,label\n" + "".join(
            f"{first + n},{'ab'[n % 2]}\n" for n in range(100)
        )

    assert read_votes(tree({"p.csv": table(0), "q.csv": table(90)})).votes.shape == (
        190,
        2,
    )
