"""What was read, dropped and learned from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..._report import Block, Heading, Paragraph, Section
from ..._utils import counted, quoted


@dataclass(frozen=True)
class SinceSaved:
    """How the votes compare with those for which a model was saved."""

    n_new_items: int
    n_new_workers: int
    n_changed: int


@dataclass(frozen=True, kw_only=True)
class Input(Section):
    """Its fields are keys of the summary."""

    kind: str
    format: str
    question: str | None
    option: str | None
    vote_columns: Mapping[str, str]
    n_votes: int
    n_items: int
    n_workers: int | None
    n_items_without_votes: int
    dropped: Mapping[str, int]
    aggregator: str
    delta: float
    n_control_items: int
    n_known: int
    n_corrections: int
    since_saved: SinceSaved | None

    @property
    def is_appendix(self) -> bool:
        return True

    def lines(self) -> Iterator[str]:
        if not self.n_votes:
            return
        source = f"{self.kind}, {self.format} format"
        if self.question:
            source += f", question {quoted(self.question)}"
        voters = "with no names"
        if self.n_workers is not None:
            voters = f"by {counted(self.n_workers, 'worker')}"
        yield (
            f"Read {counted(self.n_votes, 'vote')} {voters} on "
            f"{counted(self.n_items, 'item')} ({source})."
        )
        # A column of the role's own name needs no mention.
        if roles := [
            f"{role} is {quoted(name)}"
            for role, name in self.vote_columns.items()
            if role != name
        ]:
            yield f"Columns: {', '.join(roles)}."
        dropped = ", ".join(f"{n:,} ({why})" for why, n in self.dropped.items())
        yield f"Dropped: {dropped or 'nothing'}."
        if self.n_control_items:
            yield f"Learned from {counted(self.n_control_items, 'control question')}."
        if self.n_known:
            yield f"Known answers in place of the votes' labels: {self.n_known:,}."
        if self.n_corrections:
            yield f"Checked by experts, beyond the sample: {self.n_corrections:,}."
        if (since := self.since_saved) is not None:
            yield (
                f"Since the model was saved: {counted(since.n_new_items, 'new item')}, "
                f"{counted(since.n_new_workers, 'new worker')}, and "
                f"{counted(since.n_changed, 'earlier label')} changed by new votes or "
                "answers."
            )

    def json(self) -> Mapping[str, object]:
        return vars(self)

    def blocks(self) -> Iterator[Block]:
        if self.n_votes:
            yield Heading("What was read")
            yield Paragraph(f"{' '.join(self.lines())} Aggregator: {self.aggregator}.")
