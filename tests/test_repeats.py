"""A flag that is given twice, and an id that is used twice, lose nothing silently."""

import argparse
import json
import re
import shlex

import pandas as pd
import pytest

from skcrowd import Job
from skcrowd._cli import main
from skcrowd._cli._parser import build_parser
from skcrowd.exceptions import InputError
from skcrowd.io import read_votes

pytestmark = pytest.mark.filterwarnings(
    "ignore::skcrowd.exceptions.InputWarning", "ignore::skcrowd.exceptions.CrowdWarning"
)


def flags_with_values():
    (commands,) = (
        a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction)
    )
    return [
        pytest.param(name, action, id=f"{name} {action.option_strings[-1]}")
        for name, command in commands.choices.items()
        for action in command._actions
        if action.option_strings and action.nargs != 0
    ]


@pytest.mark.parametrize(("command", "action"), flags_with_values())
def test_a_repeated_flag_takes_all_its_values_or_is_refused(command, action, capsys):
    values = {int: ["1", "2"], None: ["a", "b"]}.get(action.type, ["0.1", "0.2"])
    values = ["a=x", "b=y"] if action.dest == "label_map" else values
    first, second = list(action.choices or values)[:2]
    flag = action.option_strings[-1]
    argv = [command, "votes.csv", flag, first, flag, second]
    if command == "classify" and flag != "--features":
        argv += ["--features", "features.csv"]
    try:
        taken = getattr(build_parser().parse_args(argv), action.dest)
    except SystemExit:
        assert f"{flag}: takes one value" in capsys.readouterr().err
    else:
        assert isinstance(taken, list)
        assert len(taken) == 2


def test_a_label_is_not_renamed_in_two_ways(capsys):
    with pytest.raises(SystemExit):
        main(["aggregate", "votes.csv", "--label-map", "a=x", "--label-map", "a=y"])
    assert "to both 'x' and 'y'" in capsys.readouterr().err
    table = pd.DataFrame({"item": 1, "worker": [1, 2], "label": ["a", "b"]})
    with pytest.raises(InputError, match="to both"):
        read_votes(table, label_map={"a": "x", "A": "y"})


def test_several_sheets_are_read_as_several_files(tmp_path):
    book, other = tmp_path / "book.xlsx", tmp_path / "dee.csv"
    table = pd.DataFrame({"item": [1, 2], "label": ["x", "y"]})
    table.to_csv(other, index=False)
    with pd.ExcelWriter(book) as writer:
        for name in ("ann", "bob", "cy"):
            table.to_excel(writer, sheet_name=name, index=False)
    votes = read_votes(book, sheet=["ann", "cy", "ann"], worker="@file").votes
    assert (votes.worker_ids.tolist(), votes.n_votes) == (["ann", "cy"], 4)
    both = read_votes([book, other], sheet=["ann", "cy"], worker="@none")
    assert both.votes.n_votes == 6


def plain(column="text", **answer):
    def write(path, texts, workers):
        rows = [
            {"id": i, column: t, "worker": w}
            for i, t in enumerate(texts)
            for w in workers
        ]
        table = pd.DataFrame(rows).assign(**answer)
        table.to_csv(path, index=False)

    return write


def wide(path, texts, workers):
    table = pd.DataFrame({"id": [0, 1], "headline": texts})
    table.assign(**{f"rater {w}": ["x", "y"] for w in workers}).to_csv(
        path, index=False
    )


def pairs(path, texts, workers):
    table = pd.DataFrame({"question_id": [0, 1], "prompt": texts, "judge": workers[0]})
    table = table.assign(model_a="x", model_b="y", winner=["model_a", "model_b"])
    table.to_csv(path, index=False)


def mturk(path, texts, workers):
    rows = [
        {"HITId": f"H{i}", "AssignmentId": f"{i}{w}", "WorkerId": w}
        | {"AssignmentStatus": "Approved", "Input.text": text, "Answer.q": "xy"[i]}
        for i, text in enumerate(texts)
        for w in workers
    ]
    pd.DataFrame(rows).to_csv(path, index=False)


def label_studio(kind, key="text", **value):
    def write(path, texts, workers):
        tasks = []
        for i, text in enumerate(texts):
            result = {
                "from_name": "q",
                "type": kind,
                "value": value | {kind: ["xy"[i]]},
            }
            result |= {"original_width": 100, "original_height": 100}
            done = [{"completed_by": w, "result": [result]} for w in workers]
            tasks.append({"id": i, "data": {key: text}, "annotations": done})
        path.write_text(json.dumps(tasks))

    return write


def two_labels(table):
    return table["id"].map({0: "x", 1: "y"})


WRITERS = {
    "long": plain(label=two_labels),
    "comment": plain("comment", label=two_labels),
    "wide": wide,
    "pairs": pairs,
    "spans": plain(start=0, end=3),
    "boxes": plain("image", x0=0, y0=0, x1=9, y1=9),
    "transcripts": plain("audio", transcript=lambda table: "I heard " + table["audio"]),
    "mturk": mturk,
    "choices": label_studio("choices"),
    "marked": label_studio("labels", start=0, end=3),
    "drawn": label_studio("rectanglelabels", "image", x=0, y=0, width=9, height=9),
}


def weeks(folder, name, first, second):
    paths = [folder / "week1.csv", folder / "week2.csv"]
    WRITERS[name](paths[0], first, [1, 2])
    WRITERS[name](paths[1], second, [3, 4])
    return paths


@pytest.mark.parametrize("name", WRITERS)
def test_ids_that_restart_are_refused_with_a_fix_that_works(name, tmp_path, capsys):
    texts = ["the first one", "the second one"], ["the third one", "the fourth one"]
    argv = ["aggregate", *map(str, weeks(tmp_path, name, *texts)), "--json"]
    argv += ["-o", str(tmp_path / "out.csv")]
    assert main(argv) != 0
    error = capsys.readouterr().err
    assert "ids restart" in error
    assert main(argv + shlex.split(re.search(r"or pass (.*?)\.\s", error)[1])) == 0
    summary = json.loads(capsys.readouterr().out)
    assert name == "pairs" or summary["n_items"] == 4


@pytest.mark.parametrize("name", WRITERS)
def test_copies_of_a_text_or_a_link_are_one_item(name, tmp_path):
    link = "https://example.com/a.png?id=7&X-Amz-Date={0}&X-Amz-Signature={0}"
    first = ["the caf\u00e9 is\nopen", link.format(1)]
    second = ["the  cafe\u0301 is\r\nopen ", link.format(2)]
    summary = Job(weeks(tmp_path, name, first, second)).run().summary
    assert name == "pairs" or summary["n_items"] == 2


def test_a_worker_s_own_words_may_differ_between_files(tmp_path):
    for worker in "ab":
        own = [f"{worker} thinks so of {item}" for item in (1, 2)]
        table = pd.DataFrame({"id": [1, 2], "label": ["x", "y"], "why": own})
        table = table.assign(judge_prompt=own, text=["item one", "item two"])
        table.to_csv(tmp_path / f"{worker}.csv", index=False)
    assert read_votes(tmp_path, worker="@file").votes.n_votes == 4
    table.assign(text=["item three", "item four"]).to_csv(
        tmp_path / "c.csv", index=False
    )
    with pytest.raises(InputError, match="ids restart"):
        read_votes(tmp_path, worker="@file")
    assert read_votes(tmp_path, worker="@file", exclude="text").votes.n_votes == 6


def weekly(week, kind="classes", workers="abc"):
    """A week's judgements on 30 items, whose ids restart."""
    rows = pd.DataFrame(
        [(item, worker) for item in range(30) for worker in workers],
        columns=["item", "worker"],
    )
    texts = [f"Ticket {item} that came in week {week}" for item in rows["item"]]
    links = [f"https://example.org/week{week}/{item}.png" for item in rows["item"]]
    return {
        "classes": rows.assign(text=texts, label=rows["item"] % 2),
        "chinese": rows.assign(
            text=[f"第{'一二'[week - 1]}周收到的投诉 {n} 号" for n in rows["item"]],
            label=rows["item"] % 2,
        ),
        "boxes": rows.assign(source=links, x0=0, y0=0, x1=9, y1=9),
        "comparisons": rows.rename(columns={"item": "question_id"}).assign(
            question=texts, left="x", right="y", winner="left"
        ),
    }[kind]


@pytest.mark.parametrize("kind", ["classes", "chinese", "boxes", "comparisons"])
@pytest.mark.parametrize("role", ["gold", "corrections"])
def test_last_weeks_sheet_is_refused_though_its_ids_are_this_weeks(kind, role):
    answers = {"boxes": {"x0": 0, "y0": 0, "x1": 9, "y1": 9}}.get(
        kind, {"gold": "left" if kind == "comparisons" else 1}
    )
    sheet = Job(weekly(1, kind)).sample(10).assign(**answers)
    own = Job(weekly(1, kind), **{role: sheet}).run()
    assert own.summary["delivered"]["n_checked"] == 10
    with pytest.raises(InputError, match=r"about other items.*ids restart"):
        Job(weekly(2, kind), **{role: sheet}).run()


def test_a_sheet_whose_texts_a_spreadsheet_altered_is_still_this_jobs():
    rows = weekly(1)
    rows["text"] = "Café  " + rows["text"]
    sheet = Job(rows).sample(20).assign(gold=1)
    sheet["text"] = sheet["text"].str.replace("é  ", "? ").str[:-3]
    sheet.loc[0, "text"] = "#NAME?"
    assert Job(rows, gold=sheet).run().summary["delivered"]["certified"]


@pytest.mark.parametrize("later_workers", ["abc", "def"])
def test_ids_that_restart_within_one_file_are_refused(later_workers):
    rows = pd.concat([weekly(1), weekly(2, workers=later_workers)])
    with pytest.raises(InputError, match="item='text'"):
        Job(rows).run()
    assert len(Job(rows, item=["item", "text"]).run().labels) == 60


def test_a_group_may_not_differ_within_an_item():
    rows = weekly(1).assign(system=["A", "B", "B"] * 30)
    with pytest.raises(InputError, match="'system' differs within an item"):
        Job(rows, group="system").run()


@pytest.mark.parametrize(
    ("times", "last"),
    [(["2024-01-09", "2024-01-01"], "x"), (["09:30", "00:45"], "y"), ([30, 4], "y")],
)
def test_the_last_of_repeated_votes_goes_by_their_dates(times, last):
    rows = pd.DataFrame({"item": 1, "worker": "a", "label": ["x", "y"], "time": times})
    assert read_votes(rows).votes.to_long()[2].tolist() == [last]
