"""The whole labelling job: questions, audits, tables, and the weeks after."""

import json
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import beta

from skcrowd import DawidSkeneAggregator
from skcrowd._cli import main
from skcrowd.bounds import gold_needed
from skcrowd.datasets import make_crowd
from skcrowd.io import load_model, read_votes, save_model

N = 400
TRUTH = np.random.default_rng(0).choice(["no", "yes"], N, p=[0.6, 0.4])


def long_table(truth=TRUTH, accuracy=(0.9, 0.85, 0.8, 0.8, 0.75), first=0, seed=0):
    items, workers, labels = make_crowd(
        truth, accuracy=accuracy, random_state=seed
    ).to_long()
    return pd.DataFrame({"item": items + first, "worker": workers, "label": labels})


def save(table, name):
    table.to_csv(name, index=False)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = long_table()
    rows["text"] = [f"=the text of item {item}" for item in rows["item"]]
    save(rows, "votes.csv")
    save(pd.DataFrame({"item": range(100), "gold": TRUTH[:100]}), "gold.csv")


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        try:
            code = main(shlex.split(command))
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        assert code == status, err
        return json.loads(out) if "--json" in command and not status else err

    return run


def labels(name="out.csv"):
    return pd.read_csv(name).set_index("item")


def test_several_questions_give_what_each_gives_alone(run):
    sizes = np.arange(N) % 3
    rows = long_table().rename(columns={"label": "spam"})
    save(rows.assign(size=long_table(sizes)["label"], mood=rows["spam"]), "three.csv")
    summary = run("aggregate three.csv --all-questions -o all.csv --json")
    assert list(summary["questions"]) == ["spam", "size", "mood"]
    together = pd.read_csv("all.csv", dtype={"label": str})
    for question in ("spam", "size"):
        run(f"aggregate three.csv --label {question} -o out.csv")
        alone = pd.read_csv("out.csv", dtype={"label": str})
        own = together[together["question"] == question].reset_index(drop=True)
        pd.testing.assert_frame_equal(own[alone.columns], alone)

    run("sample three.csv --label spam --label size -n 50 -o sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    assert sheet["question"].tolist() == ["spam", "size"] * 50
    is_spam = sheet["question"] == "spam"
    gold = np.where(is_spam, TRUTH[sheet["item"]], sizes[sheet["item"]])
    save(sheet.assign(gold=gold), "sheet.csv")
    summary = run(
        "aggregate three.csv --label spam --label size --gold sheet.csv --json"
    )
    for question in summary["questions"].values():
        assert question["audit"]["n_items"] == 50
        assert question["audit"]["n_wrong"] < 6


def test_the_audit_sheet_goes_straight_back(run):
    run("sample votes.csv -n 60 -o audit.xlsx")
    book = openpyxl.load_workbook("audit.xlsx")
    sheet = book["audit"]
    assert [cell.value for cell in sheet[1]] == ["item", "text", "gold"]
    assert len(sheet.data_validations.dataValidation) == 1
    for item, text, gold in sheet.iter_rows(min_row=2):
        assert (text.value, text.data_type) == (f"=the text of item {item.value}", "s")
        gold.value = TRUTH[int(item.value)]
    book.save("audit.xlsx")
    audit = run("aggregate votes.csv --gold audit.xlsx --json")["audit"]
    assert (audit["n_items"], audit["certified"]) == (60, True)
    assert "holds answers" in run("sample votes.csv -o audit.xlsx", 1)


def test_a_margin_sizes_the_sample(run):
    run("sample votes.csv --margin 0.1 -o sheet.csv")
    assert pd.read_csv("sheet.csv")["item"].nunique() == gold_needed(0.1)
    assert "only 400 items" in run("sample votes.csv -n 999 -o sheet.csv")


def test_skipping_the_hard_rows_buys_nothing(run):
    run("aggregate votes.csv -o out.csv")
    whole = run("aggregate votes.csv --gold gold.csv --json")["audit"]
    is_wrong = (labels()["label"] != TRUTH)[:100]
    assert [e["item"] for e in whole["errors"] if e["gold"] == "no"] == list(
        np.flatnonzero(is_wrong & (TRUTH[:100] == "no"))
    )
    assert sum(row["n_wrong"] for row in whole["errors_by_class"]) == is_wrong.sum() > 0
    gold = pd.read_csv("gold.csv")
    save(
        gold.assign(gold=gold["gold"].mask(is_wrong | (gold["item"] == 0))), "gold.csv"
    )
    skipped = run("aggregate votes.csv --gold gold.csv --json")["audit"]
    n_blank = whole["n_wrong"] + 1
    assert (skipped["n_items"], skipped["n_blank"]) == (100 - n_blank, n_blank)
    assert skipped["n_wrong"] == 0
    assert_allclose(skipped["upper"], beta.ppf(0.95, n_blank + 1, 100 - n_blank))
    assert "blank rows counted as wrong" in run("aggregate votes.csv --gold gold.csv")


def test_the_surest_rows_certify_nothing(run):
    run("aggregate votes.csv -o out.csv")
    surest = labels().nlargest(100, "confidence").index
    save(pd.DataFrame({"item": surest, "gold": TRUTH[surest]}), "gold.csv")
    summary = run("aggregate votes.csv --gold gold.csv --max-error 0.05 --json")
    assert not summary["audit"]["certified"]
    assert not summary["review"]["certified"]
    assert summary["classes"][0]["share"] is None


@pytest.fixture
def hostile():
    save(long_table(accuracy=[0.9, 0.9, 0.1, 0.1, 0.1]), "votes.csv")


def test_gold_teaches_only_when_asked(run, hostile):
    assert run("aggregate votes.csv --gold gold.csv --json")["audit"]["estimate"] > 0.9
    audit = run(
        "aggregate votes.csv --gold gold.csv --assume-random --learn-from-gold "
        "-o out.csv --json"
    )["audit"]
    table = labels()
    assert table["source"].tolist() == ["gold"] * 100 + ["votes"] * 300
    assert table["label"][:100].tolist() == TRUTH[:100].tolist()
    assert np.mean(table["label"] != TRUTH) <= audit["upper"] < 0.1
    assert (audit["certified"], audit["n_taught"], audit["n_items"]) == (True, 50, 50)


def test_known_answers_teach_and_override_but_never_certify(run, hostile):
    known = pd.read_csv("gold.csv")[:30]
    known.loc[0, "gold"] = flipped = {"no": "yes", "yes": "no"}[TRUTH[0]]
    save(known, "known.csv")
    summary = run("aggregate votes.csv --known known.csv -o out.csv --json")
    assert (summary["audit"], summary["n_known"]) == (None, 30)
    assert labels().loc[0, ["label", "confidence", "source"]].tolist() == [
        flipped,
        1,
        "known",
    ]
    assert np.mean(labels()["label"] == TRUTH) > 0.95
    assert "Correct one" in run(
        "aggregate votes.csv --known known.csv --gold gold.csv", 1
    )


def test_correcting_the_samples_errors_does_not_clean_the_audit(run):
    before = run("aggregate votes.csv --gold gold.csv --json")["audit"]
    save(pd.DataFrame(before["errors"])[["item", "gold"]], "known.csv")
    after = run("aggregate votes.csv --gold gold.csv --known known.csv --json")["audit"]
    assert after["upper"] == before["upper"]


def test_gold_corrects_the_shares_of_groups(run):
    is_b = np.arange(N) % 2 == 1
    rows = long_table(
        np.where(is_b & (np.arange(N) % 4 == 1), "yes", TRUTH), [0.95] * 3
    )
    save(rows.assign(system=np.where(is_b, "B", "A")[rows["item"]]), "votes.csv")
    save(pd.DataFrame({"item": range(200), "gold": TRUTH[:200]}), "gold.csv")
    is_yes = TRUTH == "yes"
    gap = is_yes[~is_b].mean() - is_yes[is_b].mean()
    naive = run("aggregate votes.csv --group system --json")["differences"][0][
        "shares"
    ][1]
    assert naive["estimate"] < gap - 0.2
    summary = run(
        "aggregate votes.csv --group system --gold gold.csv --assume-random --json"
    )
    for found, true in [
        (summary["classes"][1]["share"], is_yes.mean()),
        (summary["groups"][1]["shares"][1], is_yes[is_b].mean()),
        (summary["differences"][0]["shares"][1], gap),
    ]:
        assert true - 0.2 < found["lower"] < true < found["upper"] < true + 0.2


@pytest.mark.parametrize("flag", ["", "--learn-from-gold"])
def test_experts_check_what_is_marked_and_hand_it_back(run, flag):
    save(pd.DataFrame({"item": range(200), "gold": TRUTH[:200]}), "gold.csv")
    command = f"aggregate votes.csv --gold gold.csv {flag} -o out.csv --keep text"
    summary = run(f"{command} --max-error 0.03 --review review.csv --json")
    table, sheet = labels(), pd.read_csv("review.csv")
    assert 0 < table["review"].sum() == summary["review"]["n_items"] == len(sheet) < 150
    assert np.mean((table["label"] != TRUTH) & ~table["review"]) <= 0.03
    votes = pd.read_csv("votes.csv").query(f"item == {sheet['item'][0]}")
    for label, workers in votes.groupby("label")["worker"]:
        assert f"{label}: {', '.join(map(str, workers))}" in sheet["votes"][0]
    assert sheet["text"][0] == f"'=the text of item {sheet['item'][0]}"
    save(sheet.assign(known=TRUTH[sheet["item"]]), "review.csv")
    assert "holds answers" in run(f"{command} --review review.csv", 1)
    run(f"{command} --known review.csv")
    assert (labels()["label"] == TRUTH)[sheet["item"]].all()
    assert "cannot certify" in run("aggregate votes.csv --gold review.csv", 1)


def test_workers_are_tabled_and_left_out(run):
    summary = run("aggregate votes.csv --exclude-worker 4 --workers w.csv --json")
    assert summary["dropped"] == {"excluded worker": N}
    assert sorted(pd.read_csv("w.csv")["worker"]) == [0, 1, 2, 3]
    assert "'9', who cast no vote" in run("aggregate votes.csv --exclude-worker 9", 1)


@pytest.mark.parametrize("aggregator", ["calibrated", "majority"])
def test_next_week(run, aggregator):
    run(
        f"aggregate votes.csv --aggregator {aggregator} --gold gold.csv "
        "--learn-from-gold --exclude-worker 4 --save-model one -o first.csv"
    )
    later = long_table(TRUTH[:150], [0.52, 0.85, 0.8, 0.8, 0.75, 0.9], first=N, seed=1)
    # A newcomer turns the ids into text, and the labels are spelled another way.
    later = later.assign(worker=later["worker"].astype(str).replace("5", "new"))
    save(later.assign(label=later["label"].str.title()), "later.csv")
    summary = run(
        "aggregate votes.csv later.csv --model one --save-model two -o out.csv --json"
    )
    pd.testing.assert_frame_equal(labels()[:N], labels("first.csv"))
    assert summary["since_saved"] == {
        "n_new_items": 150,
        "n_new_workers": 1,
        "n_changed": 0,
    }
    (fallen,) = [worker for worker in summary["doubtful_workers"] if worker["worse"]]
    assert fallen["worker"] == "0"
    assert fallen["accuracy"] < 0.65 < 0.85 < fallen["accuracy_before"]
    without = "--model one --exclude-worker 0 --exclude-worker 4 -o without.csv"
    run(f"aggregate votes.csv later.csv {without}")
    delivered = labels("first.csv").drop(columns="n_votes")
    pd.testing.assert_frame_equal(
        labels("without.csv")[:N][delivered.columns], delivered
    )
    run("aggregate later.csv --model two -o alone.csv")
    pd.testing.assert_frame_equal(labels("alone.csv"), labels()[N:])
    again = "aggregate votes.csv --model two --gold gold.csv --assume-random"
    if aggregator == "majority":  # which learned nothing from the gold
        assert run(f"{again} --json")["audit"]["n_wrong"] > 0
    else:
        assert "cannot certify" in run(again, 1)


def test_answers_do_not_follow_ids_that_are_used_again(run):
    run("aggregate votes.csv --known gold.csv --save-model one")
    save(long_table(TRUTH[::-1], seed=1), "later.csv")
    assert "did not carry over" in run("aggregate later.csv --model one -o out.csv")
    assert set(labels()["source"]) == {"votes"}
    save(long_table(first=N).assign(label="no"), "unanimous.csv")
    assert "400 'no', 0 'yes'" in run("aggregate unanimous.csv --model one")
    save(long_table(np.arange(N) % 2), "other.csv")
    assert "knows the classes" in run("aggregate other.csv --model one", 1)


def test_python_and_the_command_share_model_files(run):
    votes = read_votes("votes.csv").votes
    fitted = DawidSkeneAggregator().fit(votes)
    save_model(fitted, "python.skops")
    run("aggregate votes.csv --model python.skops --save-model again.skops -o out.csv")
    assert_allclose(labels()["score_yes"], fitted.transform(votes).ravel(), atol=1e-6)
    assert_allclose(load_model("again.skops").transform(votes), fitted.transform(votes))


def test_grades_are_suggested_and_kept_in_order(run):
    order = ["poor", "fair", "good", "excellent"]
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=N)
    rows = long_table()
    grades = (truth[rows["item"]] + rng.normal(0, 0.6, len(rows))).round().clip(0, 3)
    save(rows.assign(label=np.array(order)[grades.astype(int)]), "votes.csv")
    save(
        pd.DataFrame({"item": range(100), "gold": np.array(order)[truth[:100]]}),
        "gold.csv",
    )
    assert "--aggregator rating --order poor fair good excellent" in run(
        "aggregate votes.csv"
    )
    summary = run(
        f"aggregate votes.csv --aggregator rating --order {' '.join(order)} "
        "--gold gold.csv --assume-random --json"
    )
    run(f"aggregate votes.csv --aggregator rating --order {','.join(order)} -o out.csv")
    assert list(labels().filter(like="score_")) == [f"score_{grade}" for grade in order]
    assert summary["agreement"]["level"] == "ordinal"
    assert summary["agreement"]["alpha"] > summary["krippendorff_alpha"] + 0.2
    error = np.abs(labels()["label"].map(order.index) - truth).mean()
    found = summary["ratings"]["mean_absolute_error"]
    assert found["lower"] < error < found["upper"] < 0.3
    run(
        f"aggregate votes.csv --aggregator rating --order {','.join(order)} "
        "--save-model m"
    )
    save(pd.read_csv("votes.csv").eval("item = item + 1000"), "later.csv")
    run("aggregate later.csv --model m -o later_labels.csv")
    assert labels("later_labels.csv")["label"].tolist() == labels()["label"].tolist()


def test_scores_are_averaged_and_saved(run):
    Path("s.csv").write_text("item,worker,label\n1,a,62\n1,b,44\n1,c,85\n1,d,94\n")
    run("aggregate s.csv --aggregator rating -o out.csv --save-model m --report r.html")
    assert labels()["label"].item() == pytest.approx(71.25, abs=1)
    Path("s.csv").write_text("item,worker,label\n2,a,10.5\n2,b,12.5\n")
    run("aggregate s.csv --model m -o out.csv")
    assert 5 < labels()["label"].item() < 25


@pytest.fixture
def features():
    x = np.where(TRUTH == "yes", 2.0, -2.0) + np.random.default_rng(1).normal(size=N)
    save(
        pd.DataFrame({"item": range(N), "price": [f"${v + 9:.2f}" for v in x]}),
        "items.csv",
    )


def test_classify_learns_from_control_questions(run, features):
    rows = long_table(TRUTH[:100], [0.9, 0.9, 0.1, 0.1, 0.1])
    save(
        rows.assign(control=np.where(rows["item"] < 30, TRUTH[rows["item"]], "")),
        "votes.csv",
    )
    run("classify votes.csv --features items.csv --control-column control -o out.csv")
    assert np.mean(labels()["label"] == TRUTH) > 0.95


def test_classify_refines_audits_and_labels_new_features(run, features):
    save(long_table(TRUTH[:150], [0.7] * 3), "votes.csv")
    run("aggregate votes.csv -o plain.csv")
    run("sample votes.csv --features items.csv -o sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    save(sheet.assign(gold=TRUTH[sheet["item"]]), "sheet.csv")
    summary = run(
        "classify votes.csv --features items.csv --gold sheet.csv --save-model m "
        "-o out.csv --json --report r.html"
    )
    run("classify votes.csv --features items.csv -o own.csv")
    plain, own = labels("plain.csv")["label"], labels("own.csv")["label"]
    is_wrong = own != TRUTH
    assert summary["n_refined"] == np.sum(own[:150] != plain) > 10
    assert is_wrong[:150].mean() < np.mean(plain != TRUTH[:150]) - 0.05
    assert summary["audit"]["certified"]
    assert summary["audit"]["n_wrong"] == is_wrong[sheet["item"]].sum()
    assert "labelled 250 more" in Path("r.html").read_text("utf-8")

    run("classify votes.csv --model m --features items.csv -o again.csv")
    pd.testing.assert_frame_equal(labels("again.csv"), labels())
    save(pd.read_csv("items.csv")[150:], "new.csv")
    run("classify --model m --features new.csv -o new_labels.csv --report r.html")
    pd.testing.assert_frame_equal(labels("new_labels.csv"), labels()[150:])
    only_voted = run(
        "classify votes.csv --model m --features items.csv --gold gold.csv --json"
    )
    assert not only_voted["audit"]["certified"]
    assert "skcrowd classify" in run("aggregate votes.csv --model m", 1)


def test_a_classifier_of_grades_keeps_known_answers(run, features):
    save(long_table((TRUTH[:40] == "yes") * 2 + np.arange(40) % 2), "votes.csv")
    Path("known.csv").write_text("item,known\n0,3\n")
    flags = "votes.csv --features items.csv"
    run(
        f"classify {flags} --aggregator rating --known known.csv --save-model m -o "
        "a.csv"
    )
    run(f"classify {flags} --model m -o out.csv")
    pd.testing.assert_frame_equal(labels(), labels("a.csv"))
    assert labels().loc[0, ["label", "source"]].tolist() == [3, "known"]


def test_a_classifier_of_texts_is_saved_too(run):
    save(long_table(TRUTH[:40]), "votes.csv")
    texts = [f"they said {word} to offer {n}" for n, word in enumerate(TRUTH)]
    save(pd.DataFrame({"item": range(N), "text": texts}), "items.csv")
    run("classify votes.csv --features items.csv --save-model m -o out.csv")
    run("classify --model m --features items.csv -o out.csv")
    assert np.mean(labels()["label"] == TRUTH) > 0.95


@pytest.mark.parametrize(
    "command",
    [
        "aggregate votes.csv --max-error 0.05",
        "aggregate votes.csv --learn-from-gold",
        "aggregate votes.csv --model m --aggregator majority",
        "classify --features votes.csv",
        "sample votes.csv -n 0",
    ],
)
def test_flags_that_cannot_work_are_refused(run, command):
    assert run(command, 2).count("\n") == 2


def test_users_text_is_never_taken_for_a_flag(run):
    Path("ticks.csv").write_text("item,worker,label\n1,a,`yes`\n1,b,`yes`\n")
    said = run("aggregate ticks.csv", 1)
    assert "Every vote is '`yes`'" in said
    assert "--label" in said


def test_a_bug_is_not_blamed_on_the_user(run, monkeypatch):
    monkeypatch.setattr("skcrowd._kinds._votes.with_source", lambda *_: int("x"))
    said = run("aggregate votes.csv", 70)
    assert "Traceback" in said
    assert "a fault in skcrowd" in said


def test_a_closed_or_full_output_gets_one_line(run, monkeypatch):
    if Path("/dev/full").exists():
        assert run("aggregate votes.csv -o /dev/full", 1).endswith("left on device.\n")
    monkeypatch.setattr("sys.stdout", None)
    assert "Standard output is closed" in run("aggregate votes.csv", 1)
