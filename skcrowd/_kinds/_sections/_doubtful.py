"""What is said of doubtful workers, whatever they gave."""

from collections.abc import Iterable, Iterator

WORKERS_NAMED, WORKERS_TABLED = 5, 10_000
HOW_TO_EXCLUDE = (
    "Read the doubtful workers' answers, and leave out any that you distrust with "
    "--exclude-worker."
)


def doubtful_lines(
    n_flagged: int, named: Iterable[str], scope: str = ""
) -> Iterator[str]:
    """Count the doubtful workers, and list what is `named` of the first few."""
    yield f"Doubtful workers: {n_flagged:,}. {scope}".strip()
    yield from (f"  {text}" for text in named)
    if n_flagged > WORKERS_NAMED:
        yield "  --workers, --report and --json list the rest."
