"""promptfoo's results: the assertions that a model graded."""

import json
import re
import zlib
from collections.abc import Iterator

import pandas as pd

from ..._utils import arg, counted, warn
from ...exceptions import InputError
from .._cells import as_text, is_filled
from .._files._sources import Source
from .._json import JSONValue, Record, field_at
from ._base import Answers, Format, VoteTable
from ._judges import UNGRADED, check_graded, has_column, prefixed, read_grades
from ._marks import number

_MODEL_GRADED = (
    "llm-rubric", "model-graded", "g-eval", "factuality", "answer-relevance",
    "context-", "select-best", "conversation-relevance", "search-rubric",
    "agent-rubric", "trajectory:goal-success", "promptfoo:redteam:",
)  # fmt: skip
_INDICES = {"testIdx", "promptIdx"}
_FORCED = "pass forced by a weight of 0"
# Most types report a grader's error as a fail, with the error for its reason.
_UNREACHED = re.compile(
    r"API (call |response )?error\b|.{0,30}API key is not set|Error(:| calling)"
    r"|No output$|Rate limit exceeded|Request (failed|timed out) after"
)
_NOT_UNDERSTOOD = (
    "Error parsing output", "Could not perform remote", "Could not extract JSON",
    "Invalid category", "Search rubric evaluation failed", "Factuality checker output",
    "Model grader produced a malformed",
)  # fmt: skip
# These types word their own reasons, so any other reason is an error.
_SELF_WORDED = ("model-graded-closedqa", "context-", "answer-relevance", "select-best")
_OWN_WORDS = re.compile(
    r"The submission|Output not selected|(Recall|Faithfulness|.*[Rr]elevance) \d"
)


def _name(provider: JSONValue) -> JSONValue:
    """Return a provider's name, given that or its settings."""
    names = (field_at(provider, key) for key in ("label", "id", "modelName"))
    return next(filter(None, names), provider)


def _settings(provider: JSONValue, prompt: JSONValue) -> str:
    """Name a grader's configuration by its numbers. The rest may be secret."""
    config = field_at(provider, "config")
    rest = {**(config if isinstance(config, dict) else {}), "prompt": prompt}
    rest = {k: v for k, v in rest.items() if v and k not in ("basePath", "apiKey")}
    numbers = [key for key in sorted(rest) if abs(number(rest[key])) < 1e7]
    shown = [f"{key}={as_text(rest.pop(key))}" for key in numbers]
    digest = zlib.crc32(json.dumps(rest, sort_keys=True).encode())
    return " ".join([*shown, f"#{digest:08x}"] if rest else shown)


def _has_failed(part: Record, kind: str, has_tokens: bool) -> bool:
    """Tell whether the grader gave an error, or an answer that was not understood."""
    if field_at(part, "metadata", "graderError"):
        return True
    reason = as_text(part.get("reason"))
    is_odd = "tokensUsed" in part and kind.startswith(_SELF_WORDED)
    is_odd = is_odd and not _OWN_WORDS.match(reason)
    has_answered = has_tokens or field_at(part, "metadata", "renderedGradingPrompt")
    is_odd = is_odd or (not has_answered and _UNREACHED.match(reason) is not None)
    is_odd = is_odd or reason.startswith(_NOT_UNDERSTOOD)
    return is_odd and number(part.get("score")) == 0


def _grades(result: Record, default: JSONValue) -> Iterator[Record]:
    default = field_at(result, "testCase", "options", "provider") or default
    grading = result.get("gradingResult")
    for part in field_at(grading, "componentResults") or [grading]:
        test = field_at(part, "assertion")
        kind = as_text(field_at(test, "type")).removeprefix("not-")
        provider = field_at(test, "provider")
        # The provider of "similar" only embeds texts.
        if kind.startswith(_MODEL_GRADED) or (provider and "similar" not in kind):
            provider = provider or default
            provider = field_at(provider, "text") or provider
            rubric = " ".join(as_text(test.get("value") or test.get("type")).split())
            used = [field_at(part, "tokensUsed", key) for key in ("total", "cached")]
            has_tokens = any(number(n) > 0 for n in used)
            yield {key: part.get(key) for key in ("pass", "score")} | {
                "@question": test.get("metric") or rubric,
                "@reason": "unparsed" if _has_failed(part, kind, has_tokens) else "",
                "@forced": _FORCED if number(test.get("weight")) == 0 else "",
                "@settings": _settings(provider, test.get("rubricPrompt")),
                "@tokens": part.get("tokensUsed") and has_tokens,
                "rubric": rubric,
                "judge": _name(provider) or "default",
            }
        # The members of a set of assertions follow it.
        elif not field_at(part, "componentResults"):
            yield UNGRADED


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Return a record for each assertion, of a whole evaluation or of JSON Lines."""
    flat = []
    for record in records:
        default = field_at(record, "config", "defaultTest", "options", "provider")
        results = field_at(record, "results", "results")
        for result in results if isinstance(results, list) else [record]:
            keys = {*result} if isinstance(result, dict) else set()
            if not (keys & {"gradingResult", "success"} and keys >= _INDICES):
                return None
            shared = {key: result[key] for key in _INDICES} | {
                "provider": _name(result.get("provider")),
                "input": result.get("vars") or field_at(result, "testCase", "vars"),
                "output": field_at(result, "response", "output"),
                "prompt.label": field_at(result, "prompt", "label"),
            }
            shared |= prefixed("vars", shared["input"])
            flat += [shared | grade for grade in _grades(result, default)]
    return flat or None


def _with_reasons(table: VoteTable) -> pd.Series:
    """Return why each grade is no vote, given what its grader did elsewhere."""
    reason, is_zero = table.text("@reason"), table.text("score") == "0"
    # A grader that reports its tokens, and used none, was never reached.
    has_tokens = table.text("@tokens") == "true"
    reports = has_tokens.groupby([table.text("judge"), table.text("@question")])
    is_unreached = (table.text("@tokens") == "false") & reports.transform("any")
    reason = reason.mask(is_zero & is_unreached, "unparsed")
    if "score" in table.asked.label:
        return reason
    reason = reason.where(is_filled(reason), table.text("@forced"))
    advice = f"To read the scores, pass {arg('label', 'score')}."
    if (reason == _FORCED).any():
        cause = "A weight of 0 makes promptfoo write a pass whatever the grader said"
        if is_filled(reason).all():
            raise InputError(f"{cause}, and every grader has that weight. {advice}")
        warn(f"{cause}, so those passes are no votes. {advice}")
    if n := int((is_zero & (table.text("pass") == "true") & (reason == "")).sum()):
        warn(
            f"A pass has a score of 0 ({counted(n, 'time')}). promptfoo passes an "
            f"output if its grader gives no verdict. {advice}"
        )
    return reason


def read(table: VoteTable) -> list[Answers]:
    """Read whether each output passed a rubric; ``score`` is the other label."""
    check_graded(table, "promptfoo", "testIdx", "No assertion is graded by a model")
    cells, item = table.cells, table.found(["testIdx", "promptIdx", "provider"])
    asked = cells["@question"]
    n_tests = cells["testIdx"][asked != ""].groupby(asked).nunique()
    has_several = len(n_tests) > 1 and table["testIdx"].n_distinct > 1
    if has_several and (n_tests == 1).mean() > 0.5:
        # Each test has rubrics of its own, so the question is whether they are met.
        cells = cells.assign(**{"@question": table.constant("rubric", asked != "")})
    graded = table.having(cells[asked != ""])
    if graded.varying(["rubric"], graded.ids([*item, "@question"])):
        item.append("rubric")
    by_grader = table.text("@settings").groupby([cells["judge"], cells["@question"]])
    named = (cells["judge"] + " " + table.text("@settings")).str.rstrip()
    judges = cells["judge"].mask(by_grader.transform("nunique") > 1, named)
    table = table.having(cells.assign(judge=judges))
    table = table.having(table.cells.assign(**{"@reason": _with_reasons(table)}))
    return read_grades(table, item, table.workers("judge"), ["pass", "score"])


PROMPTFOO = Format("promptfoo", read, has_column("testIdx"), flatten)
