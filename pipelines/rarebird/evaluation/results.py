"""What a run publishes about its features and its model. `docs/commands.md` explains each field."""

from rarebird.data.profile import LabelValue
from rarebird.data.schema import SplitBy
from rarebird.evaluation.assessment import GoalOutcome
from rarebird.evaluation.convergence import Convergence
from rarebird.evaluation.metrics import Scores
from rarebird.evaluation.segments import Segment
from rarebird.evaluation.verdict import Verdict
from rarebird.io import Omittable, Record


class BuiltFamily(Record):
    """The features of one family that were built and kept."""

    family: str
    gain: float  # The share of the search's held-out log-loss that they took away, after the families before.
    features: list[str]


class Selection(Record):
    """`features.json`"""

    kept: list[str]
    weights: dict[str, float]
    left_out: dict[str, str]
    leaks: list[str]
    convergence: Convergence | None
    built: Omittable[list[BuiltFamily]] = None  # Both are absent from the runs of 0.1.0.
    n_tried: Omittable[int] = None  # Candidates.


class ClassBalance(Record):
    """By class, the rows that rebalancing left and their total weight."""

    rows: list[int]
    weights: list[int]
    convergence: Convergence | None


class Splitting(Record):
    """How the rows were split."""

    by: SplitBy
    columns: list[str]
    reason: str
    periods: dict[str, tuple[str, str]]  # By split, and for "refit".
    refit_rows: Omittable[list[int]] = None  # By class, if the model learnt again from all rows after it was tested.


class Metrics(Record):
    """`metrics.json`"""

    format: int = 1
    label: str
    classes: list[LabelValue]
    splitting: Omittable[Splitting] = None  # Like the verdict, absent from the runs of 0.1.0.
    verdict: Omittable[Verdict] = None
    choices: list[str]
    blend: dict[str, float]
    goal: str
    threshold: Omittable[float] = None
    weights: Omittable[list[float]] = None
    validation: Scores
    test: Omittable[Scores] = None
    baseline: Scores | None
    new_entities: Omittable[dict[str, Scores]] = None  # By id column, on the test rows whose id is new.
    other_goals: list[GoalOutcome]
    segments: dict[str, list[Segment]]
    importance: dict[str, float]
    learners: dict[str, Scores]
    folds: list[Scores]
    rows: dict[str, list[int]]
    rebalanced: ClassBalance
    test_overlap: int
    checks: dict[str, str]
    notes: list[str]
    versions: dict[str, str]
    trained: str
    data_fingerprint: str
    megabytes: dict[str, float]
    seconds: dict[str, float]

    @property
    def split(self) -> str:
        """The one that speaks for the model."""
        return "test" if self.test else "validation"

    @property
    def scores(self) -> Scores:
        return self.test or self.validation
