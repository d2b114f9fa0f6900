"""Every sample is read with every wrong option, and `dead_ends` follows the errors."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from dead_ends import follow

from skcrowd import Job
from skcrowd._kinds._options import Options
from skcrowd._utils import arg
from skcrowd.exceptions import InputError
from skcrowd.job._log import Log
from skcrowd.job._read import read_files

pytestmark = pytest.mark.filterwarnings("ignore::skcrowd.exceptions.InputWarning")

IDS = pd.DataFrame({"item": [1, 1, 2, 2], "worker": [*"abab"]})
MTURK = IDS.set_axis(["HITId", "WorkerId"], axis=1)
STACKED = pd.concat(
    IDS.assign(aspect=name, source=[*"ppqq"], winner=["new", "old", "old", "old"])
    for name in ("style", "sense")
)
EXPORTS = sorted((Path(__file__).parent / "exports").glob("[a-z]*"))
SAMPLES = {path.name: path for path in EXPORTS} | {
    "stacked": STACKED,
    "no workers": IDS[["item"]].assign(mood=[*"xyzx"], who=[*"abab"]),
    "pairs": IDS[["worker"]].assign(left="x", right="y", winner="left"),
    "spans": IDS.assign(start=0, end=[3, 3, 3, 99], text="Ada met Bo"),
    "polygons": MTURK.assign(**{"Answer.shape": '[{"vertices": [{"x": 1}]}]'}),
    "boxes": MTURK.assign(**{"Answer.b": '[{"left":1,"top":1,"width":2,"height":2}]'}),
    "text": IDS.assign(transcript=["Go on", "Go in", "Stop it", "Stop"]),
}
OPTIONS = [
    *({"kind": kind} for kind in ("classes", "comparisons", "spans", "boxes", "text")),
    *({"format": name} for name in ("long", "coco", "mturk", "promptfoo")),
    *({name: "other"} for name in ("label", "worker", "control_column", "keep")),
    {},
    {"drop_invalid": True},
    {"duplicates": "all"},
    {"worker": "@file"},
]


@pytest.mark.parametrize("name", SAMPLES)
def test_no_error_is_a_dead_end(name):
    n_read = 0
    for options in OPTIONS:
        with suppress(InputError):
            n_read += bool(read_files(Options(SAMPLES[name], **options), Log()))
    assert n_read or name in ("polygons", "no workers")


def test_a_dead_end_is_noticed():
    def read(options):
        raise InputError(f"Pass {arg('kind', 'spans')}.")

    with pytest.raises(pytest.fail.Exception):
        follow(read, {}, f"Pass {arg('kind', 'boxes')}.")


@pytest.mark.parametrize("label", ["style", ["winner", "style"]])
def test_a_stacked_question_and_its_column_can_be_named(label):
    assert Job(STACKED, label=label).run().labels["n_votes"].tolist() == [2, 2]
