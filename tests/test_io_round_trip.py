"""Votes written in each layout, and saved in each kind of file, read back the same."""

import json
import zipfile
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from skcrowd.io import read_votes
from skcrowd.io._formats import FORMATS

CLASSES = [
    ["yes", "no"],
    ["U.S.", "très bien", 'say "hi"', "won't, really"],
    [-1, 2, 10],
    ["very_good", "very_bad", "C#"],
]


def draw_votes(seed):
    rng = np.random.default_rng(seed)
    classes = CLASSES[seed % len(CLASSES)]
    workers = ["ann", "Bo Li", "José", "w-7"]
    rows = [
        (item, worker, classes[rng.integers(len(classes))])
        for item in rng.choice(900, 15, replace=False).tolist()
        for worker in workers
        if rng.random() < 0.8
    ]
    votes = pd.DataFrame(rows, columns=["item", "worker", "label"], dtype=object)
    return votes.sample(frac=1, random_state=seed, ignore_index=True)


def pivot(votes, index, columns):
    return votes.pivot(index=index, columns=columns, values="label").reset_index()


def nested(votes, outer, inner):
    return {
        str(key): dict(zip(map(str, rows[inner]), rows["label"], strict=True))
        for key, rows in votes.groupby(outer)
    }


def mturk(votes):
    boxes = {f"Answer.q.{c}": votes["label"] == c for c in votes["label"].unique()}
    return pd.DataFrame({"HITId": votes["item"], "WorkerId": votes["worker"], **boxes})


def fastchat(votes):
    judges = [json.dumps([worker, "single-v1"]) for worker in votes["worker"]]
    table = votes.drop(columns="worker").rename(columns={"item": "question_id"})
    return table.assign(model="m", judge=judges, score=5)


def promptfoo(votes):
    def grading(row):
        assertion = {"type": "llm-rubric", "value": "kind", "provider": row.worker}
        return {"score": row.label, "assertion": assertion}

    rows = votes.itertuples()
    return [
        {"testIdx": r.item, "promptIdx": 0, "gradingResult": grading(r)} for r in rows
    ]


def inspect(votes):
    samples = [
        {"id": item, "scores": {judge: {"value": v} for judge, v in given.items()}}
        for item, given in nested(votes, "item", "worker").items()
    ]
    return {"version": 2, "eval": {"task": "t"}, "samples": samples}


def label_studio(votes):
    def annotation(row):
        result = {"from_name": "q", "value": {"choices": [row.label]}}
        return {"id": row.Index, "completed_by": row.worker, "result": [result]}

    return [
        {"id": item, "data": {}, "annotations": [*map(annotation, rows.itertuples())]}
        for item, rows in votes.groupby("item")
    ]


def zooniverse(votes):
    tasks = [json.dumps([{"task": "T0", "value": label}]) for label in votes["label"]]
    return pd.DataFrame(
        {
            "classification_id": votes.index,
            "user_name": votes["worker"],
            "annotations": tasks,
            "subject_ids": votes["item"],
        }
    )


def prodigy(votes):
    return [
        {"_input_hash": i, "_annotator_id": w, "accept": [label], "answer": "accept"}
        for i, w, label in votes.itertuples(index=False)
    ]


def argilla(votes):
    return pd.DataFrame(
        {
            "id": item,
            "q.responses": rows["label"].tolist(),
            "q.responses.users": rows["worker"].tolist(),
            "q.responses.status": ["submitted"] * len(rows),
        }
        for item, rows in votes.groupby("item")
    )


def doccano(votes):
    return {
        f"{worker}.jsonl": "\n".join(
            json.dumps({"id": row.item, "label": [row.label], "Comments": []})
            for row in rows.itertuples()
        )
        for worker, rows in votes.groupby("worker")
    }


def sagemaker(votes):
    def answer(row):
        return {"workerId": row.worker, "answerContent": {"q": {"label": row.label}}}

    return {
        f"job/annotations/worker-response/iteration-1/{item}/10:00.json": json.dumps(
            {"answers": [*map(answer, rows.itertuples())]}
        )
        for item, rows in votes.groupby("item")
    }


def openai_batch(votes):
    def line(item, worker, label):
        body = {"model": worker, "choices": [{"message": {"content": label}}]}
        return {"custom_id": item, "response": {"status_code": 200, "body": body}}

    return [line(*row) for row in votes.itertuples(index=False)]


TOLOKA = ["ASSIGNMENT:task_id", "ASSIGNMENT:worker_id", "OUTPUT:q"]
TABLES = {
    "long": (lambda votes: votes, {}),
    "wide": (lambda votes: pivot(votes, "item", "worker"), {"raters": "*"}),
    "survey": (lambda votes: pivot(votes, "worker", "item"), {"format": "survey"}),
    "counts": (
        lambda votes: pd.crosstab(votes["item"], votes["label"]).reset_index(),
        {"format": "counts"},
    ),
    "mturk": (mturk, {}),
    "toloka": (lambda votes: votes.set_axis(TOLOKA, axis=1), {}),
    "appen": (lambda v: v.set_axis(["_unit_id", "_worker_id", "q"], axis=1), {}),
    "zooniverse": (zooniverse, {}),
    "argilla": (argilla, {}),
    "fastchat": (fastchat, {"item": "question_id", "label": "label"}),
}
DOCUMENTS = {
    "nested": (lambda votes: nested(votes, "item", "worker"), {"format": "nested"}),
    "label_studio": (label_studio, {}),
    "prodigy": (prodigy, {}),
    "promptfoo": (promptfoo, {"item": "testIdx", "label": "score"}),
    "inspect": (inspect, {}),
    "openai_batch": (openai_batch, {}),
}
ARCHIVES = {"doccano": doccano, "sagemaker": sagemaker}
SAVES = [
    lambda table, path: table.to_csv(path, index=False),
    lambda table, path: table.to_csv(path, sep=";", encoding="utf-16", quoting=1),
    lambda table, path: table.to_parquet(path),
    lambda table, path: table.to_json(path, orient="records", lines=True),
    lambda table, path: table.to_excel(path, index=False),
]


def assert_same(result, votes, format):
    assert result.format == format
    if result.anonymous:
        votes = votes.assign(worker="anonymous")
    found = zip(*(part.tolist() for part in result.votes.to_long()), strict=True)
    assert Counter(found) == Counter(votes.itertuples(index=False, name=None))


def test_every_format_is_covered():
    of_marks = {"brat", "conll", "coco", "ner_annotator"}  # in test_io_trainers.py
    assert {*TABLES, *DOCUMENTS, *ARCHIVES, *of_marks} == set(FORMATS)


@pytest.mark.parametrize("seed", range(len(SAVES)))
@pytest.mark.parametrize("format", TABLES)
def test_tables(tmp_path, format, seed):
    votes, (lay_out, options) = draw_votes(seed + len(format)), TABLES[format]
    SAVES[seed](lay_out(votes).rename(columns=str), path := tmp_path / "votes.xlsx")
    assert_same(read_votes(path, **options), votes, format)


@pytest.mark.parametrize("seed", range(len(CLASSES)))
@pytest.mark.parametrize("format", DOCUMENTS)
def test_documents(tmp_path, format, seed):
    votes, (lay_out, options) = draw_votes(seed), DOCUMENTS[format]
    (path := tmp_path / "votes").write_text(json.dumps(lay_out(votes), indent=seed))
    assert_same(read_votes(path, **options), votes, format)


@pytest.mark.parametrize("seed", range(len(CLASSES)))
@pytest.mark.parametrize("format", ARCHIVES)
def test_archives(tmp_path, format, seed):
    votes = draw_votes(seed)
    with zipfile.ZipFile(path := tmp_path / "export", "w") as archive:
        for name, content in ARCHIVES[format](votes).items():
            archive.writestr(name, content)
    assert_same(read_votes(path), votes, format)


def test_workers_outermost_and_columns_outermost(tmp_path):
    votes, path = draw_votes(0), tmp_path / "votes"
    path.write_text(json.dumps(nested(votes, "worker", "item")))
    assert_same(read_votes(path, format="nested", worker="@outer"), votes, "nested")
    votes.to_json(path)
    assert_same(read_votes(path), votes, "long")
