"""What a run found. These records are what ``--json`` prints, field for field."""

from dataclasses import dataclass, field

Label = str | int | float | bool


@dataclass(frozen=True)
class Range:
    """An estimate, with its interval where there is gold."""

    estimate: float
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True)
class ClassCount:
    """How often a class was voted for and given, and its true share by the gold."""

    label: Label
    n_votes: int
    n_items: int
    share: Range | None = None


@dataclass(frozen=True)
class Bound:
    """The bound on the labels' error from the votes alone."""

    upper: float
    estimate: float
    delta: float
    certified: bool
    assumptions: str
    warnings: list[str]


@dataclass(frozen=True)
class Mistake:
    """A label that the audit found wrong."""

    item: Label
    label: Label
    gold: Label


@dataclass(frozen=True)
class ClassErrors:
    """How the checked items of one true class fared."""

    label: Label
    n_items: int
    n_wrong: int


@dataclass(frozen=True)
class Audit:
    """The bound from a random sample; only `upper` counts its blank rows as wrong."""

    upper: float
    estimate: float
    delta: float
    certified: bool
    n_items: int
    n_wrong: int
    assumptions: str
    n_blank: int
    errors: list[Mistake]
    errors_by_class: list[ClassErrors]
    n_taught: int | None = None


@dataclass(frozen=True)
class Ratings:
    """The mean rating and, with gold, how far the ratings miss."""

    mean: Range
    typical_sd: float
    mean_absolute_error: Range | None = None
    within_one: Range | None = None


@dataclass(frozen=True)
class Share:
    """A class's share, or the difference of two; with no label, a mean rating."""

    label: Label | None
    estimate: float
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True)
class Group:
    """The items that have one value of the ``--group`` column."""

    group: str
    n_items: int
    n_gold: int
    shares: list[Share]


@dataclass(frozen=True)
class Difference:
    """One group's shares less another's."""

    group: str
    other: str
    shares: list[Share]


@dataclass(frozen=True)
class Review:
    """How many items experts must check, to meet ``--max-error``."""

    max_error: float
    n_items: int
    certified: bool


@dataclass(frozen=True)
class Worker:
    """A doubtful worker. `basis` says if the flags rest on gold or on agreement."""

    worker: Label
    n_votes: int
    accuracy: float
    spammer: bool
    adversary: bool
    copy: bool
    copy_of: Label | None
    laggard: bool
    basis: str
    worse: bool = False
    accuracy_before: float | None = None


@dataclass(frozen=True)
class Agreement:
    """Krippendorff's alpha at the level that suits the labels."""

    level: str
    alpha: float


@dataclass(frozen=True)
class SinceSaved:
    """How the votes compare with those for which a model was saved."""

    n_new_items: int
    n_new_workers: int
    n_changed: int


@dataclass(frozen=True)
class CrossValidation:
    """A classifier's mean scores on held-out votes."""

    n_folds: int
    agreement: float
    label_error_bound: float
    error_bound: float
    delta: float
    certified: bool
    assumptions: str


@dataclass(kw_only=True)
class Summary:
    """One question's findings. A step that did not run leaves its fields at None."""

    version: str
    files: list[str]
    format: str
    question: str | None
    option: str | None = None
    vote_columns: dict[str, str]
    n_votes: int
    n_items: int
    n_workers: int | None
    n_items_without_votes: int
    classes: list[ClassCount]
    dropped: dict[str, int]
    aggregator: str
    delta: float
    n_labels: int
    n_control_items: int = 0
    n_known: int = 0
    n_unlike_majority: int | None = None
    n_ties: int = 0
    krippendorff_alpha: float | None = None
    agreement: Agreement | None = None
    suggested_order: list[Label] | None = None
    bound: Bound | None = None
    audit: Audit | None = None
    ratings: Ratings | None = None
    groups: list[Group] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    review: Review | None = None
    doubtful_workers: list[Worker] | None = field(default_factory=list)
    panel: str | None = None
    since_saved: SinceSaved | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class ClassifierSummary(Summary):
    """What ``skcrowd classify`` adds."""

    columns: dict[str, list[str]]
    n_trained: int
    n_predicted: int
    n_refined: int | None
    cross_validation: CrossValidation | None
