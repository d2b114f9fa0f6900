"""Spans, boxes and text through the job and the command."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest

from skcrowd import Job
from skcrowd._cli import main
from skcrowd.exceptions import InputError

TEXT = "<script>Ada</script> flew to Oslo"
ADA, OSLO, FLEW = (8, 11, "<b>"), (29, 33, "LOC"), (21, 25, "LOC")
N_ITEMS = 20


def marked(worker, item):
    """Lazy misses Oslo, eager invents a place, and on odd items all miss Ada."""
    spans = {"lazy": [ADA], "eager": [ADA, OSLO, FLEW]}.get(worker, [ADA, OSLO])
    return spans[item % 2 :]


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    def result(start, end, label):
        value = {"start": start, "end": end, "labels": [label]}
        return {"from_name": "ner", "type": "labels", "value": value}

    tasks = [
        {
            "id": item,
            "data": {"text": TEXT},
            "annotations": [
                {"completed_by": w, "result": [result(*s) for s in marked(w, item)]}
                for w in ("a", "b", "c", "lazy", "eager")
            ],
        }
        for item in range(N_ITEMS)
    ]
    tasks.append({"id": 99, "data": {"text": "not begun"}, "annotations": []})
    path = tmp_path_factory.mktemp("marks") / "export.json"
    path.write_text(json.dumps(tasks))
    return path


def test_an_export_of_spans_needs_no_flag(export, tmp_path):
    out, workers, page = (tmp_path / n for n in ("o.jsonl", "w.csv", "r.html"))
    flags = ["-o", out, "--workers", workers, "--report", page]
    assert not main(["aggregate", *map(str, [export, *flags])])
    records = [json.loads(line) for line in out.read_text().splitlines()]
    assert [record["id"] for record in records] == list(range(N_ITEMS))
    assert records[0]["label"] == [list(ADA), list(OSLO)]
    reasons = pd.read_csv(workers, index_col="worker").reason.dropna()
    assert reasons.str.split().str[0].to_dict() == {
        "lazy": "misses",
        "eager": "invents",
    }
    html = page.read_text()
    assert re.search(r"&lt;script&gt;<mark[^>]*>Ada</mark><sup[^>]*>&lt;b&gt;", html)
    assert not re.search("<script|<b>|https?:", html)


def test_the_sample_filled_in_finds_what_every_worker_missed(export):
    sheet = Job(export).sample(12)
    assert list(sheet) == ["item", "text", "start", "end", "words", "label"]
    gold = pd.concat(sheet.assign(start=a, end=b, label=x) for a, b, x in (ADA, OSLO))
    result = Job(export, gold=gold).run()
    delivered, n_odd = result.summary["delivered"], (sheet["item"] % 2).sum()
    assert (delivered["certified"], delivered["n_proved_wrong"]) == (True, n_odd)
    audit, left = result.summary["audit"], 1 - 12 / delivered["n_items"]
    assert audit["precision"]["estimate"] == 1
    assert audit["recall"]["estimate"] == 1 - n_odd / 24
    assert audit["recall"]["lower"] < 0.75 < audit["recall"]["upper"] < 1
    assert delivered["estimate"] == pytest.approx(n_odd / 12 / 3 * left)
    assert delivered["upper"] > left / 6
    assert set(result.labels.text) == {"Ada", "Oslo"}
    assert pickle.loads(pickle.dumps(result)).summary == result.summary


def test_the_advice_to_exclude_a_worker_works(export):
    summary = Job(export, exclude_worker="eager", aggregator="majority").run().summary
    assert [row["worker"] for row in summary["doubtful_workers"]] == ["lazy"]
    assert summary["dropped"] == {"excluded worker": 50}
    assert not summary["delivered"]["certified"]
    with pytest.raises(InputError, match="'nobody', who cast no vote"):
        Job(export, exclude_worker="nobody").run()


def test_a_table_of_boxes_becomes_coco_and_is_drawn_to_scale(tmp_path):
    corners = [(0, 0, 40, 20), (2, 0, 40, 20), (4, 0, 40, 20), (60, 60, 70, 90)]
    table = pd.DataFrame(corners, columns=["x0", "y0", "x1", "y1"])
    table = table.assign(item="a.png", worker=[1, 2, 3, 3], width=200, height=100)
    result = Job(table).run()
    result.write(tmp_path / "o.json")
    coco = json.loads((tmp_path / "o.json").read_text())
    assert [box["bbox"] for box in coco["annotations"]] == [[2, 0, 38, 20]]
    assert 'viewBox="0 0 200 100"' in result.to_html()
    assert '<rect x="60" y="60" width="10" height="30"' in result.to_html()
    seen = pd.DataFrame({"item": "a.png", "worker": range(8)})
    assert Job(table, seen=seen).run().labels.empty


@pytest.fixture(scope="module")
def boxes():
    """Two of three workers draw a box on items 0 to 9, and nobody on 10 to 19."""
    seen = pd.DataFrame(
        [(i, w) for i in range(20) for w in "abc"], columns=["item", "worker"]
    )
    marks = seen.query("item < 10 and worker != 'c'").assign(x0=0, y0=0, x1=9, y1=9)
    return marks, seen


@pytest.mark.filterwarnings("ignore::skcrowd.exceptions.InputWarning")
@pytest.mark.parametrize(
    ("n_filled", "rest", "upper", "precision"),
    [(6, None, 0.7, 1), (6, "none", 0, 0.6), (10, None, 0.5, 1), (0, "none", 0, 0)],
)
def test_blank_gold_is_unchecked_even_where_the_consensus_is_empty(
    boxes, tmp_path, n_filled, rest, upper, precision
):
    marks, seen = boxes
    filled = marks.drop(columns="worker").drop_duplicates()[:n_filled]
    others = pd.DataFrame({"item": range(n_filled, 20), "x0": rest or ""})
    pd.concat([filled, others]).to_csv(gold := tmp_path / "gold.csv", index=False)
    result = Job(marks, seen=seen, gold=gold).run()
    delivered, page = result.summary["delivered"], result.to_html()
    assert delivered["upper"] == pytest.approx(upper)
    assert result.summary["audit"]["precision"]["estimate"] == precision
    warnings = " ".join(result.summary["warnings"])
    assert ("write 'none'" in warnings) == (rest is None)
    assert "an overlap of 50%" in page
    assert "IoU" not in page


def test_items_that_nobody_marked_are_counted_and_add_no_agreement(boxes):
    marks, seen = boxes
    for shown, n_unmarked in (seen.query("item < 10"), 0), (seen, 10):
        result = Job(marks, seen=shown).run()
        assert result.summary["n_items_unmarked"] == n_unmarked
        assert re.search(r"agree 80(\.0)?% with", result.to_html())
        assert ("Nobody marked 10 of the 20" in result.to_html()) == bool(n_unmarked)


@pytest.fixture(scope="module")
def transcripts():
    rows = [
        (item, worker, "Go <left> now" if worker or item < 180 else "Go right")
        for item in range(200)
        for worker in range(3)
    ]
    return pd.DataFrame(rows, columns=["item", "worker", "text"])


def test_text_gets_a_word_error_rate_and_shows_the_words_that_differ(transcripts):
    sheet = Job(transcripts).sample(40).assign(gold="go left, right now")
    result = Job(transcripts, gold=sheet).run()
    assert result.summary["kind"] == "text"
    assert result.summary["delivered"]["estimate"] == 0.25 * 160 / 200
    assert set(result.labels.text) == {"Go <left> now", "go left, right now"}
    assert set(result.review["item"]) == set(range(180, 200)) - set(sheet["item"])
    assert re.search("<mark[^>]*>right</mark>", result.to_html())
    assert "<left>" not in result.to_html()


def test_gold_on_the_disputed_items_certifies_nothing(transcripts):
    gold = pd.Series("go left now", index=np.arange(180, 200))
    delivered = Job(transcripts, gold=gold).run().summary["delivered"]
    assert (delivered["certified"], delivered["upper"]) == (False, 180 / 200)


def test_options_of_another_kind_are_refused(transcripts):
    with pytest.raises(InputError, match="`aggregator` does not work with text"):
        Job(transcripts, aggregator="mace").run()
    votes = pd.DataFrame({"item": [1, 1], "worker": [1, 2], "label": ["x", "y"]})
    with pytest.raises(InputError, match="`seen` does not work with votes"):
        Job(votes, seen=votes).run()
