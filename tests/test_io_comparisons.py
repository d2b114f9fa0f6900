import gzip
import json

import numpy as np
import pandas as pd
import pytest

from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import ComparisonFile, read_comparisons
from skcrowd.io._answers import read_source
from skcrowd.io._reading import Reading

SIDES = {"left": ["x", "y", "z"], "right": ["y", "z", "x"]}
TABLE = pd.DataFrame(SIDES | {"winner": ["left", "right", "tie"]})


def rows(found):
    return [" ".join(map(str, row)) for row in np.asarray(found)]


def holds_comparisons(source):
    return isinstance(read_source(source, Reading())["label"], ComparisonFile)


def write_records(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


@pytest.mark.parametrize(
    ("columns", "winners"),
    [
        ("left right winner", ["Left", "RIGHT", "draw"]),
        ("left right label", ["x", "Z", "tie"]),
        ("model_a model_b winner", ["model_a", "Model B", "tie (bothbad)"]),
        ("Model-A Model-B judge_preferred_model", ["a", "[[B]]", "c"]),
        ("system_1 system_2 verdict", ["A>>B", "B>A", "A=B"]),
        ("left_model right_model preferred", ["Output (a)", "right_model", "both"]),
        ("generator_1 generator_2 preference", [1.02, 2.0, 0.0]),
    ],
)
def test_layouts_and_spellings(columns, winners):
    table = TABLE.assign(winner=winners).set_axis(columns.split(), axis=1)
    assert holds_comparisons(table)
    assert rows(read_comparisons(table)) == ["x y left", "y z right", "z x tie"]


def test_a_letter_is_a_name_where_names_explain_more_rows():
    table = pd.DataFrame({"left": list("bcca"), "right": list("abaa")})
    assert rows(read_comparisons(table.assign(winner=list("acca")))) == [
        *["b a right", "c b left", "c a left"]
    ]
    assert rows(read_comparisons(table.assign(winner=list("aaba")))) == [
        *["b a left", "c b left", "c a right"]
    ]


def test_bare_numbers_and_unknown_words_need_a_map():
    table = pd.DataFrame({"left": [1, 2, 3], "right": [3, 3, 1], "winner": [1, 2, 2]})
    with pytest.raises(InputError, match=r"'winner' is '1', '2'\. Pass `label_map`"):
        read_comparisons(table)
    found = read_comparisons(table, label_map={1: "left", 2: "right"})
    assert rows(found) == ["1 3 left", "2 3 right", "3 1 right"]
    with pytest.raises(InputError, match="is 'links', 'rechts'"):
        read_comparisons(TABLE.assign(winner=["links", "rechts", "tie"]))
    with pytest.raises(InputError, match="got 'first'"):
        read_comparisons(table, label_map={1: "first"})


def test_every_row_is_a_comparison_or_counted():
    odd = [["x", "x", "left"], ["x", "", "left"], ["x", "y", "z"], ["x", "y", None]]
    found = read_comparisons(pd.DataFrame([*TABLE.to_numpy(), *odd], columns=[*TABLE]))
    assert len(found) == 3
    assert found.dropped == {
        "compared with itself": 1,
        "a side with no name": 1,
        "winner is neither side": 1,
        "no verdict": 1,
    }
    with pytest.raises(InputError, match=r"No comparison is left.*no verdict \(3\)"):
        read_comparisons(TABLE.assign(winner="unknown"))


def test_other_columns_are_named():
    table = TABLE.set_axis(["one", "two", "pick"], axis=1).assign(who=[7, 7, 8])
    with pytest.raises(InputError, match="Pass `left` and `right` and `winner`"):
        read_comparisons(table)
    found = read_comparisons(
        table, left="one", right="two", winner="pick", worker="who"
    )
    assert found.workers.tolist() == [7, 7, 8]


def test_a_missing_judge_or_prompt_loses_no_verdict():
    with pytest.warns(InputWarning, match="is empty in 2 rows"):
        found = read_comparisons(
            TABLE.assign(judge=["j", "", ""], prompt=["", "", "p"])
        )
    assert found.workers.tolist() == ["j", "anonymous", "anonymous"]
    assert len({*found.prompts}) == 3


def test_the_winner_first_and_one_column_an_outcome():
    for names in ["candidate_chosen", "candidate_not_chosen"], ["Winner", "Loser"]:
        found = read_comparisons(pd.DataFrame(SIDES).set_axis(names, axis=1))
        assert rows(found) == ["x y left", "y z left", "z x left"]
        assert not found.sided
    marks = pd.DataFrame(
        np.eye(3), columns=["winner_model_a", "winner_model_b", "winner_tie"]
    )
    assert rows(read_comparisons(marks.assign(**SIDES))) == rows(
        read_comparisons(TABLE)
    )


def test_length_is_controlled_for_only_if_named():
    table = TABLE.assign(response_a="abc", response_b="a", bold=[1, 0, -1])
    found = read_comparisons(table)
    assert found.covariates["length"] == pytest.approx([np.log(2)] * 3)
    assert found.controlled == []
    found = read_comparisons(table, covariates=["length", "bold"])
    assert found.controlled == ["length", "bold"]
    assert found.covariates["bold"].tolist() == [1, 0, -1]
    found = read_comparisons(TABLE.assign(length_a="1.999", length_b="999"))
    assert found.covariates["length"] == pytest.approx([np.log(2)] * 3)


def test_fastchat_has_two_games_a_record(tmp_path):
    record = {"question_id": 81, "model_1": "x", "model_2": "y", "g1_judgment": '{"'}
    games = [("model_1", "model_1"), ("model_1", "model_2"), ("tie", "error")]
    records = [
        record
        | {"g1_winner": a, "g2_winner": b, "judge": ["j", f"v{turn}"], "turn": turn}
        for turn, (a, b) in enumerate(games)
    ]
    path = write_records(tmp_path / "j_pair.jsonl", records)
    found = read_comparisons(path)
    assert holds_comparisons(path)
    assert rows(found) == ["x y left", "x y left", "x y tie", "y x right", "y x left"]
    assert (found.worker_ids.tolist(), len({*found.prompts})) == (["j"], 3)
    assert found.dropped == {"no verdict": 1}


def test_arena_hard_shows_the_baseline_first(tmp_path):
    games = [{"score": "B>>A"}, {"score": "A>B"}]
    records = [{"uid": "q", "model": "x", "judge": "j", "games": games}]
    records.append(records[0] | {"uid": "r", "games": [None]})
    found = read_comparisons(write_records(tmp_path / "x.jsonl", records))
    assert rows(found) == ["baseline x right", "x baseline left"]
    assert found.dropped == {"no verdict": 1}


def test_rankings():
    table = pd.DataFrame(
        {"judge": [1, 1, 1, 2, 2], "model": list("xyzxy"), "rank": [2, 1, None, 1, 1]}
    )
    assert holds_comparisons(table)
    found = read_comparisons(table)
    assert rows(found) == ["x y right", "x z left", "y z left", "x y tie"]
    assert read_comparisons(table[:4]).dropped == {"alone in its ranking": 1}
    with pytest.raises(InputError, match=r"more than once.*`ranking` names"):
        read_comparisons(table.drop(columns="judge"))


def test_a_file_for_each_judge(tmp_path):
    for name in "ann", "bob":
        TABLE.to_csv(tmp_path / f"{name}.csv", index=False)
    assert len(read_comparisons(tmp_path, worker="@file").worker_ids) == 2
    TABLE.rename(columns={"winner": "pick"}).to_csv(tmp_path / "cy.csv", index=False)
    with pytest.raises(InputError, match="has nothing in a column 'winner'"):
        read_comparisons(tmp_path)


WRITERS = {
    "t.csv": lambda t, p: p.write_text("Title\n\n" + t.to_csv(sep=";"), "utf-16"),
    "t.csv.gz": lambda t, p: p.write_bytes(gzip.compress(t.to_csv().encode())),
    "t.json": lambda t, p: t.to_json(p, orient="records", indent=1),
    "t.parquet": lambda t, p: t.to_parquet(p),
    "t.xlsx": lambda t, p: t.to_excel(p, startrow=2),
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_header_tells_comparisons_from_votes(name, tmp_path):
    WRITERS[name](TABLE, path := tmp_path / name)
    assert holds_comparisons(path)
    assert rows(read_comparisons(path)) == rows(read_comparisons(TABLE))
    WRITERS[name](TABLE.assign(task=1, worker=[1, 2, 3], label="left"), path)
    assert not holds_comparisons(path)


def test_a_column_that_describes_the_prompts_leaves_battles_as_they_are(tmp_path):
    games = [{"score": "B>A"}, {"score": "A>B"}]
    record = {"uid": "q", "category": "hard", "model": "x", "games": games}
    assert holds_comparisons(write_records(tmp_path / "x.jsonl", [record]))
    assert holds_comparisons(TABLE.assign(question_id=[1, 2, 3], category="maths"))


def test_the_texts_follow_their_rows():
    table = TABLE.assign(prompt=[*"pqr"], response_a=[*"abc"], response_b=[*"def"])
    found = read_comparisons(table.assign(winner=["left", "", "tie"]))
    assert [*found.texts] == ["prompt_text", "left_text", "right_text"]
    assert found.texts.to_numpy().tolist() == [[*"pad"], [*"rcf"]]
    assert found[[1]].texts.to_numpy().tolist() == [[*"rcf"]]
    assert read_comparisons(TABLE).texts.shape == (3, 0)


def test_only_the_rows_that_count_give_ids_and_warnings():
    rows = [
        ("p", "q", "left", "a", "1"),
        ("p", "q", "right", "", "2"),
        ("p", "p", "left", "", "3"),
        ("p", "r", "error", "b", ""),
    ]
    table = pd.DataFrame(rows, columns=["left", "right", "winner", "judge", "prompt"])
    with pytest.warns(InputWarning, match="'judge' is empty in 1 row"):
        found = read_comparisons(table)
    assert found.dropped == {"compared with itself": 1, "no verdict": 1}
    assert found.names.tolist() == ["p", "q"]
    assert found.workers.tolist() == ["a", "anonymous"]
    assert found.prompts.tolist() == [1, 2]
