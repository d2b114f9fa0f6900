"""Exports as their writers make them: whole items, and only real votes."""

import json
import zipfile

import pandas as pd
import pytest
import test_io
from test_io import triples
from test_io_platforms import annotation
from test_io_variants import classifications, items, lines, prodigy, totals

from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import read_questions, read_votes

read = test_io.read


@pytest.fixture
def write(tmp_path):
    def write(content, name="export"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    return write


def choice(texts, *chosen, **fields):
    options = [{"id": n, "text": text} for n, text in enumerate(texts.split())]
    return {"options": options, "accept": list(chosen), **fields}


@pytest.mark.parametrize("view", ["choice", "blocks"])
def test_prodigy_choices_on_two_spans_are_two_items(read, view):
    tasks = [
        choice("city name", n, _task_hash=n + 7, spans=[{"start": n}], _view_id=view)
        for n in (0, 1)
    ]
    assert items(read(prodigy(*tasks))) == [7, 8]
    drawn = [t | {"_task_hash": 7, "_annotator_id": n} for n, t in enumerate(tasks)]
    assert items(read(prodigy(*drawn), duplicates="first")) == [1]


def test_prodigy_option_lists_are_questions(write):
    multiple = {"config": {"choice_style": "multiple"}}
    path = write(
        prodigy(
            *(choice("cat dog", 0, _input_hash=n, **multiple) for n in (1, 2)),
            *(choice("town farm", 0, 1, _input_hash=n, **multiple) for n in (1, 2)),
        )
    )
    found = read_questions(path)
    assert list(found) == ["options 1: cat", "options 2: farm", "options 2: town"]
    assert {file.votes.n_votes for file in found.values()} == {4}
    assert totals(read_votes(path, option="farm"))["yes"] == 4
    assert totals(read_votes(path, label="options 2", option="1"))["yes"] == 4
    with pytest.raises(InputError, match=r"its own ids: 'options 1 \(cat, dog"):
        read_votes(path, option="0")


def test_prodigy_options_that_moved_keep_their_meaning(read):
    old, new = choice("cat dog", 0), choice("bat cat dog", 1, _input_hash=2)
    again = [task | {"_input_hash": n} for n, task in [(3, old), (4, new)]]
    assert totals(read(prodigy(old, new, *again))) == {"cat": 8}


def test_prodigy_options_of_each_input_go_by_position(read):
    tasks = [
        choice(f"a{n} b{n}", 1, _input_hash=n // 2, _task_hash=n) for n in range(4)
    ]
    result = read(prodigy(*tasks))
    assert (items(result), totals(result)) == ([0, 1, 2, 3], {1: 8})


def test_prodigy_options_are_named_by_their_text(read):
    export = prodigy(choice("cat dog", 0, 1), choice("cat dog", 0, _input_hash=2))
    with pytest.raises(InputError, match="yes or no: 'cat', 'dog'"):
        read(export)
    assert triples(read(export, option="dog")) == triples(read(export, option="1"))


def test_label_studio_answers_on_each_image(write):
    def result(name, label, **place):
        return {"from_name": name, "value": {"choices": [label]}, **place}

    pets = [result("pet", pet, item_index=n) for n, pet in enumerate(["cat", "dog"])]
    annotations = [
        {"id": 1, "completed_by": 1, "result": [*pets, result("sharp", "yes")]},
        {"id": 2, "completed_by": 2, "result": [], "was_cancelled": True},
    ]
    path = write([{"id": 7, "data": {"pics": ["a", "b"]}, "annotations": annotations}])
    pet, sharp = (read_votes(path, label=name) for name in ("pet", "sharp"))
    assert items(pet) == ["7 | 0", "7 | 1"]
    assert triples(sharp) == {(7, 1, "yes")}
    assert pet.dropped == sharp.dropped == {"skipped": 1}
    by_name = read_votes(path, label="pet", item="pics")
    assert triples(by_name) == {("a", 1, "cat"), ("b", 1, "dog")}


def test_label_studio_uploads_are_no_question(write):
    rows = "_data_q,annotation_id,annotator,id,q\nx,1,1,1,x\nx,2,2,1,y\n"
    assert list(read_questions(write(rows))) == ["q"]


def test_label_studio_storage_files_need_no_suffix(write):
    for n in (1, 2):
        synced = annotation(n, n, {"choices": ["x"]}, task={"id": 7, "data": {}})
        folder = write(synced, str(n)).parent
    write("Our labels", "README")
    with pytest.warns(InputWarning, match="Passed over.*'README'"):
        assert triples(read_votes(folder)) == {(7, 1, "x"), (7, 2, "x")}


def test_zooniverse_selects_are_questions(write):
    selects = [
        {"select_label": n, "label": v} for n, v in [("Old", "1"), ("Young", "2")]
    ]
    path = write(classifications(("a", 5, [{"task": "T0", "value": selects}])))
    found = {name: triples(file) for name, file in read_questions(path).items()}
    assert found == {"T0 Old": {(5, "a", 1)}, "T0 Young": {(5, "a", 2)}}
    assert triples(read_votes(path, label="Young")) == found["T0 Young"]
    with pytest.raises(InputError, match="'T0 Old', 'T0 Young'"):
        read_votes(path, label="T0")


def test_zooniverse_marks_and_placeholders_are_no_votes(read):
    marks = [{"task": "T1.0.0", "value": n, "markIndex": n} for n in (0, 1)]
    export = classifications(
        ("a", 5, [{"task": "T0", "value": "Yes"}, *marks]),
        ("b", 5, [{"task": "T0", "value": "unknown answer label"}]),
    )
    with pytest.warns(InputWarning, match="'T1.0.0'. Each answer is about a mark"):
        result = read(export)
    assert triples(result) == {(5, "a", "Yes")}
    assert result.dropped == {"unknown answer label": 1}


def test_a_zooniverse_guest_is_one_worker_in_two_downloads(write):
    yes = [{"task": "T0", "value": "Yes"}]
    first = classifications(("not-logged-in-a", 5, yes))
    second = classifications(*(("not-logged-in-b", n, yes) for n in (5, 6)))
    result = read_votes([write(first, "1"), write(second, "2")])
    assert (result.votes.shape, result.dropped) == ((2, 1), {"downloaded twice": 1})


def test_joined_ids_never_collide(read):
    parts = ["a", "a | a", "a |", "| a", "a \\| a", "a \\", "|"]
    table = pd.DataFrame([(p, q, "w", "x") for p in parts for q in parts])
    table.columns = ["p", "q", "worker", "label"]
    assert len(read(table.to_csv(index=False), item=["p", "q"]).votes) == len(table)


@pytest.mark.parametrize("is_packed", [False, True])
def test_sagemaker_jobs_are_matched_only_by_their_content(write, tmp_path, is_packed):
    content = {"crowd-classifier": {"label": "x"}}

    def jobs(name, record):
        for job, text in [("a", "owl"), ("b", "fox"), ("c", "owl")]:
            write(record(job, text), f"{job}/annotations/{name}")
            with zipfile.ZipFile(tmp_path / f"{job}.zip", "a") as archive:
                archive.writestr(f"annotations/{name}", json.dumps(record(job, text)))
        return [tmp_path / (job + ".zip" * is_packed) for job in "abc"]

    paths = jobs(
        "worker-response/iteration-1/0/t.json",
        lambda job, _: {"answers": [{"workerId": job, "answerContent": content}]},
    )
    with pytest.warns(InputWarning, match="kept apart"):
        assert items(read_votes(paths)) == [f"{path.name}/0" for path in paths]
    assert items(read_votes(paths, item="datasetObjectId")) == [0]
    given = {"annotationData": {"content": json.dumps(content)}}
    paths = jobs(
        "consolidation-request/iteration-1/t.json",
        lambda job, text: {
            "datasetObjectId": "0",
            "dataObject": {"content": text},
            "annotations": [{"workerId": job, **given}],
        },
    )
    with pytest.warns(InputWarning, match="any item of 'b'"):
        assert items(read_votes(paths)) == ["fox", "owl"]


def test_contradicting_repeats_point_to_the_item(read):
    rows = "".join(
        f"{n},{w},{label}\n" for n in range(3) for w in "ab" for label in "xy"
    )
    with pytest.warns(InputWarning, match="In 6 of 6 cases.*`item`"):
        read("item,worker,label\n" + rows, duplicates="first")
    read("item,worker,label\n" + rows.replace("y", "x"), duplicates="first")


@pytest.mark.parametrize("name", ["user", "annotator", "rater1"])
def test_doccano_metadata_names_no_worker(write, name):
    for member in ("ann", "_bob"):
        record = {"id": 1, "text": "t", name: "author", "label": ["x"], "Comments": []}
        folder = write(record, f"{member}.jsonl").parent
    assert triples(read_votes(folder)) == {(1, "ann", "x"), (1, "_bob", "x")}


QUALTRICS = "StartDate,Status,DistributionChannel,ResponseId,Q1,Q2\n"


@pytest.mark.parametrize(
    "mark", ["8,anonymous", "17,", "Imported Spam,", "Survey Test,", "0,test"]
)
def test_qualtrics_is_known_and_its_trials_are_dropped(read, mark):
    rows = [f"2024-01-01,{m},R_{n},y,n\n" for n, m in enumerate(["0,qr", "4,qr", mark])]
    result = read(QUALTRICS + "".join(rows))
    assert (result.format, result.votes.n_votes) == ("survey", 4)
    assert result.dropped == {"preview or spam": 2}


@pytest.mark.parametrize(
    "form",
    [
        "Timestamp,Ripe?,Ripe?\n1/2/2024 9:00,1,5 - Always\n1/2/2024 9:01,0: No,4\n",
        "ID,Start time,Completion time,Email,Name,A,B\n"
        "1,1/2/24 9:00,1/2/24 9:01,anonymous,,1,Always (5)\n"
        "2,1/2/24 9:00,1/2/24 9:01,anonymous,,0 (never),4\n",
    ],
)
def test_forms_are_known_and_their_grades_may_have_captions(read, form):
    assert totals(read(form, numeric=True)) == {0: 1, 1: 1, 4: 1, 5: 1}


def test_a_form_that_is_filled_in_for_each_item_is_no_survey(read):
    rows = [f"1/2/2024 9:00,{w},{clip},y,y\n" for w in "ab" for clip in "pqr"]
    form = "Timestamp,rater,clip,loud,clear\n" + "".join(rows)
    with pytest.raises(InputError, match="which column holds the item"):
        read(form)
    assert read(form, item="clip", label="loud").format == "long"


def test_a_routing_question_is_no_item(read):
    rows = [f"p{n}x,1,1,2,,\nq{n}x,2,,,2,1\n" for n in range(3)]
    with pytest.warns(InputWarning, match="Not read as items.*'batch'"):
        result = read("Name,batch,a,b,c,d\n" + "".join(rows), format="survey")
    assert items(result) == [*"abcd"]


def test_an_item_on_another_scale_can_be_left_out(read):
    form = "Name,a,b,c,d\n" + "".join(
        f"p{n}x,1,2,{n % 2 + 1},{n + 1}\n" for n in range(5)
    )
    with pytest.warns(InputWarning, match="on 'd' lie outside.*`exclude`"):
        read(form, format="survey")
    assert items(read(form, format="survey", exclude="d")) == [*"abc"]
    with pytest.raises(InputError, match="`exclude` is 'e'"):
        read(form, format="survey", exclude="e")


def test_a_column_is_left_out_with_or_without_its_prefix(read):
    batch = "HITId,WorkerId,Answer.p,Answer.q1,Answer.q2\nH,a,x,y,z\n"
    assert read(batch, exclude="q*").question == "p"
    assert read(batch, exclude=["Answer.p", "q1"]).question == "q2"


def test_raters_may_have_one_title(read):
    table = "item,rater,rater,rater\n1,x,x,y\n"
    assert read(table).votes.n_votes == read(table, raters="rater").votes.n_votes == 3


def test_fastchat_single_grading(read):
    records = [
        {"question_id": 1, "model": "m", "turn": turn, "judge": [judge, f"v{turn}"]}
        | {"judgment": "Well argued.", "score": score}
        for judge, turn, score in [
            ("p", 1, 9),
            ("q", 1, 7.5),
            ("p", 2, 3),
            ("q", 2, -1),
        ]
    ]
    expected = {("1 | m | 1", "p", 9), ("1 | m | 1", "q", 7.5), ("1 | m | 2", "p", 3)}
    for saved in (lines(records), pd.DataFrame(records).to_csv(sep=";")):
        result = read(saved)
        assert (triples(result), result.dropped) == (expected, {"unparsed": 1})


def test_prose_is_a_label_only_if_asked(read):
    rows = [f"1,j{n},I find it rather good {n}x,{n % 2}\n" for n in range(4)]
    table = "item,judge,judgment,score\n" + "".join(rows)
    assert totals(read(table)) == {0: 2, 1: 2}
    assert len(read(table, label="judgment").votes.classes) == 4
    with pytest.raises(InputError, match="like free text"):
        read(table, exclude="score")


def test_comparisons_point_to_their_reader(read):
    with pytest.raises(InputError, match=r"^These look like comp.*read_comparisons"):
        read("question_id,model_a,model_b,judge,winner\n1,p,q,j,model_a\n")


def promptfoo(*tests):
    results = [
        {"testIdx": n, "promptIdx": 0, "provider": {"id": "m"}, "vars": {"q": n}}
        | {"gradingResult": parts and {"componentResults": parts}}
        for n, parts in enumerate(tests)
    ]
    config = {"defaultTest": {"options": {"provider": {"id": "p"}}}}
    return json.dumps({"results": {"results": results}, "config": config})


def rubric(text, passed=True, kind="llm-rubric", **assertion):
    assertion |= {"type": kind, "value": text}
    return {"pass": passed, "score": 0.5, "assertion": assertion}


def test_promptfoo_rubrics_are_questions_and_graders_are_workers(read):
    failed = rubric("kind", False, provider="r") | {"metadata": {"graderError": True}}
    parts = [rubric("kind"), rubric("kind", False, provider="q"), rubric("brief")]
    log = promptfoo(parts, [*parts, failed, rubric("x", kind="contains")], None)
    with pytest.raises(InputError, match="pick the question: 'kind', 'brief'"):
        read(log)
    result = read(log, label="kind")
    assert triples(result) == {
        (f"{n} | 0 | m", *vote)
        for n in (0, 1)
        for vote in [("p", "true"), ("q", "false")]
    }
    assert result.dropped == {"unparsed": 1, "not graded by a judge": 2}
    assert totals(read(log, label=["brief", "score"])) == {0.5: 2}


def test_promptfoo_rubrics_of_each_test_are_part_of_the_item(read):
    result = read(promptfoo([rubric("a"), rubric("b")], [rubric("c")]))
    assert (result.question, len(result.votes)) == ("rubric", 3)
    with pytest.raises(InputError, match="No assertion is graded by a model"):
        read(promptfoo([rubric("a", kind="contains")]))


def inspect_log(*scores, answer="42"):
    output = {"choices": [{"message": {"content": answer}}]}
    samples = [
        {"id": n, "epoch": 1, "input": "?", "output": output, "scores": given}
        for n, given in enumerate(scores)
    ]
    spec = {"task": "t", "model": "m"}
    return json.dumps({"version": 2, "eval": spec, "samples": samples})


def test_inspect_scorers_and_panels_are_workers(read):
    old = {"value": "I", "explanation": "Grade not found in model output: hm"}
    panel = {"value": "C", "metadata": {"panel": {"votes": ["C", None]}}}
    log = inspect_log(
        {"p": {"value": "C"}, "q": {"value": "I"}, "r": panel},
        {"p": {"value": float("nan")}, "q": old},
        None,
    )
    result = read(log)
    assert triples(result) == {(0, "p", "C"), (0, "q", "I"), (0, "r 1", "C")}
    assert result.dropped == {"unparsed": 3, "not graded by a judge": 1}
    several = inspect_log({"p": {"value": {"style": 3, "facts": 1}}})
    assert triples(read(several, label="style")) == {(0, "p", 3)}


def test_inspect_logs_are_matched_by_what_was_graded(write):
    def log(grader, answer):
        grading = {"grading": [{"role": "user"}, {"model": grader}]}
        scores = {"qa": {"value": "C", "metadata": grading}}
        return write(inspect_log(scores, answer=answer), grader + answer)

    votes = read_votes([log("p", "a"), log("q", "a")]).votes
    assert (len(votes), votes.worker_ids.tolist()) == (1, ["qa | p", "qa | q"])
    with pytest.warns(InputWarning, match="different answers under one id"):
        assert items(read_votes([log("p", "a"), log("p", "b")])) == ["0", "0 #2"]
