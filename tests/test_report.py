import base64
import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from skcrowd import Job
from skcrowd._cli import main
from skcrowd.datasets import make_crowd

SCRIPT = '<script>alert("$x^$")</script>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def report(n_items, n_workers, *flags):
        truth = np.resize([SCRIPT, "日本"], n_items)
        items, workers, labels = make_crowd(
            truth, n_workers, votes_per_item=5, n_adversaries=1, random_state=0
        ).to_long()
        workers = [f"<b>{worker}" for worker in workers]
        table = {"item": items, "worker": workers, SCRIPT: labels}
        pd.DataFrame(table).to_csv("votes.csv", index=False)
        pd.DataFrame({"item": range(50), "gold": truth[:50]}).to_csv("gold.csv")
        assert main(["aggregate", "votes.csv", "--report", "r.html", *flags]) == 0
        return Page((tmp_path / "r.html").read_text("utf-8"))

    return report


def test_the_page_stands_alone_and_keeps_text_as_text(report):
    page = report(300, 8, "--gold", "gold.csv", "--assume-random")
    assert [text for text in page.texts if text.endswith("?")] == [
        "Can I trust these labels?",
        "Which workers should I look at?",
        "Which items need another vote?",
    ]
    assert not {"script", "b", "link"} & set(page.tags)
    assert SCRIPT in page.texts
    assert next(text for text in page.texts if text.startswith("<b>")) == "<b>7"
    assert "random sample" in " ".join(page.texts)
    images = [link for link in page.links if not link.startswith("#")]
    assert len(images) == 7
    for image in images:
        kind, content = image.split(",")
        assert kind == "data:image/svg+xml;base64"
        svg = ElementTree.fromstring(base64.b64decode(content))
        assert not any(element.tag.endswith("script") for element in svg.iter())


def test_without_matplotlib_or_gold_it_says_how_to_get_more(report, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    page = report(100, 8)
    text = " ".join(page.texts)
    assert "img" not in page.tags
    assert "pip install matplotlib" in text
    assert "Not a guarantee" in text


def test_thousands_of_workers_are_folded_away(report, tmp_path):
    page = report(10_000, 5_000, "--aggregator", "majority", "-o", "labels.csv")
    assert page.tags[: page.tags.index("details")].count("tr") == 11
    assert len({text for text in page.texts if text.startswith("<b>")}) > 4_990
    assert (tmp_path / "r.html").stat().st_size < 2e6


def top_of(page):
    text = " ".join(page.texts)
    return text[text.rindex("Labels from votes.csv") : text.index("What to do next")]


def test_the_top_answers_the_boss_and_the_errors_are_listed(report):
    page = report(
        300, 8, "--gold", "gold.csv", "--assume-random", "--aggregator", "majority"
    )
    top = top_of(page)
    assert "300 labels" in top
    assert "Certified error: at most" in top
    assert "with 95% confidence" in top
    assert "Labelled wrongly" in page.texts


def test_a_bound_worse_than_guessing_is_no_headline(report, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    flips = np.random.default_rng(0).integers(2, size=(60, 4))
    pd.DataFrame(flips).add_prefix("rater ").to_csv("votes.csv")
    assert main(["aggregate", "votes.csv", "--report", "r.html"]) == 0
    top = top_of(Page((tmp_path / "r.html").read_text("utf-8")))
    assert "cannot tell" in top
    assert "%" not in top


def test_with_gold_no_other_figure_competes_with_the_verdict():
    data = Path(__file__).parents[1] / "doc/examples/data"
    job = Job(data / "tickets.csv", gold=data / "tickets_checked.csv")
    page = job.run().to_html()
    assert not re.findall(r"suggests? that about|have the error", page)
