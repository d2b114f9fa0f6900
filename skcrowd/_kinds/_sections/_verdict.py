"""The one verdict, on the answers as they are delivered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..._report import Verdict
from ..._utils import confidence_level, counted, percent, percent_up
from ...bounds._caveats import NEARLY_GUESSING
from .._labelling import Labelling, is_checked


@dataclass(frozen=True)
class Guess:
    """What a kind can say of its error with no random sample."""

    headline: str
    detail: str
    estimate: float | None = None
    advice: Sequence[str] = ()


@dataclass(frozen=True)
class LossScale:
    """What a run adds to the words on its kind's loss, and to the verdict's keys."""

    definition: str = ""
    keys: Mapping[str, object] = field(default_factory=dict)


def beats_guessing(error: float, run: Labelling) -> bool:
    """Tell whether an error rate says anything."""
    # Guessing the commonest class is a fair rival, unless the others are rare.
    commonest = run.label_counts.max() / run.n_labels
    return error < NEARLY_GUESSING * max(1 - commonest, 0.5)


def _sampling_advice(run: Labelling) -> Iterator[str]:
    """Say how to get a sample that certifies, if there is none."""
    if run.checked.sum() == run.n_labels:
        return
    if run.is_certifiable:
        if (run.question.drawn & ~run.checked).any():
            yield "Fill in the sample's blank rows, for a tighter bound."
        return
    flags = "" if run.options.features is None else " --features"
    # The same seed would give the rows that were checked, or refused, before.
    is_again = run.question.drawn.any() or is_checked(run.initial).any()
    seed = " and a new --seed" if is_again else ""
    yield (
        f"To know the error, draw a random sample of all the {run.kind.measure.unit}s "
        f"with 'skcrowd sample{flags}'{seed}, check all of it, and pass it as --gold."
    )


def _advice(run: Labelling) -> Iterator[str]:
    measure, n_wrong = run.kind.measure, run.n_proved_wrong
    if run.is_done and not n_wrong:
        return
    yield from _sampling_advice(run)
    if n_wrong and not run.is_under_review:
        yield (
            f"To put right the {counted(n_wrong, measure.answer)} that the sample "
            "proved wrong, pass its file as --corrections too."
        )
    if run.is_certifiable and run.marked is None and run.loss_left.most:
        yield (
            "For a lower bound, let --max-error SHARE or --budget N mark "
            f"{measure.unit}s for experts, and write their sheet with --review."
        )


def _certified_words(run: Labelling, estimate: float) -> tuple[str, str]:
    measure, n_labels = run.kind.measure, run.n_labels
    n_checked, n_tested = int(run.checked.sum()), int(run.tested.sum())
    if n_checked == n_labels:
        n_wrong = run.n_proved_wrong
        found = f"{n_wrong:,} ({percent(run.upper)})" if n_wrong else "none"
        found += f" of them {'are' if n_wrong > 1 else 'is'} wrong"
        if n_wrong and not measure.is_binary:
            found = measure.claim(percent(run.upper), n_labels)
        return f"All {counted(n_labels, measure.answer)} were checked, and {found}.", ""
    claim = (
        f"{measure.claim(f'at most {percent_up(run.upper)}', n_labels)}, with "
        f"{confidence_level(run.options.delta)} confidence."
    )
    basis = f"a random sample of {n_tested:,}, rightly checked"
    if n_checked > n_tested:
        basis = (
            f"{n_checked:,} checked {measure.unit}s being right, and on {n_tested:,} "
            "of them being a random sample"
        )
    detail = f"The best estimate is {percent(estimate)}. This rests on {basis}."
    if not measure.is_binary or beats_guessing(run.upper, run):
        return f"Certified error: {claim}", detail
    headline = f"The sample cannot show that the {measure.answer}s beat guessing."
    return headline, f"It certifies only that {claim} {detail}"


def verdict_of(run: Labelling, subject: str, guess: Guess, scale: LossScale) -> Verdict:
    """Answer how wrong the delivered answers are; `guess` serves with no gold."""
    measure, n_labels = run.kind.measure, run.n_labels
    n_checked, n_wrong = int(run.checked.sum()), run.n_proved_wrong
    likely, estimate = run.loss_left.estimate, guess.estimate
    if likely is not None:
        estimate = (likely + run.known_loss.sum()) / n_labels
    estimate = None if estimate is None else min(estimate, run.upper)
    unchecked = f"Nobody has checked {n_labels - n_checked:,} of the {measure.answer}s."
    if likely is not None:
        headline, detail = _certified_words(run, estimate or 0)
        detail += f" {scale.definition}".rstrip()
    elif run.question.drawn.any():
        headline = (
            f"The checked {measure.unit}s are not a random sample, so they certify "
            "nothing."
        )
        detail = unchecked
    else:
        headline, detail = guess.headline, guess.detail
        detail += f" {unchecked}" if n_checked else ""
    if n_wrong:
        detail += (
            f" The sample proved {counted(n_wrong, measure.answer)} "
            f"{'wrong' if measure.is_binary else 'not wholly right'}; without "
            f"--corrections no {measure.answer} is changed."
        )
    delivered = {
        "measure": measure.key,
        "upper": run.upper if n_checked else None,
        "estimate": estimate,
        "certified": likely is not None,
        "delta": run.options.delta,
        "n_items": n_labels,
        "n_checked": n_checked,
        "n_proved_wrong": n_wrong,
        **scale.keys,
    }
    advice = [*_advice(run), *guess.advice]
    return Verdict(
        subject, headline, detail.strip(), likely is not None, delivered, advice
    )
