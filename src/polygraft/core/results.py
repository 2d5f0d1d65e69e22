"""What a run measured: the layout of `report.json`."""

from typing import Literal

from pydantic import BaseModel

REPORT_FORMAT = 1

Group = Literal["supervised", "zero-shot", "kept"]
# human: people wrote both sides. back-translated: people wrote the references, and the base wrote the sources.
# agreement: no reference; the change is estimated from how far the model has moved from the base.
Evidence = Literal["human", "back-translated", "agreement"]


class Score(BaseModel):
    """One model on one set of references."""

    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str
    off_target: float | None = None  # share of output in another language; None if the identifier cannot tell
    unknown_tokens: int = 0
    placeholders: int = 0
    broken_placeholders: int = 0
    term_accuracy: float | None = None


class Sample(BaseModel):
    source: str
    reference: str | None
    before: str
    after: str


class Outcome(BaseModel):
    """How one direction changed on one text."""

    direction: str
    group: Group
    evidence: Evidence
    text: str  # "test", "validation", "in-domain" or "general"
    sentences: int
    change: float  # BLEU gained; an estimate if the evidence is agreement
    interval: tuple[float, float] | None = None  # 95%, by paired bootstrap
    before: Score | None = None
    after: Score | None = None
    samples: list[Sample] = []


class Verdict(BaseModel):
    """Forgetting against the budget, which bounds the mean loss; twice the budget bounds the worst."""

    budget: float
    mean_loss: float
    worst_loss: float
    worst_direction: str | None
    within_budget: bool
    estimated: bool  # whether any of the losses rests on agreement with the base
    enforced: bool  # whether the method steered by the budget, or only reports against it


class Curve(BaseModel):
    """One quantity over the steps of one stage."""

    stage: str
    name: str
    points: list[tuple[int, float]]


class Dropped(BaseModel):
    """What one cleaning rule took."""

    rule: str
    count: int
    examples: list[tuple[str, str, str]]  # place, source, target


class CorpusAccount(BaseModel):
    direction: str
    read: int
    kept: int
    dropped: list[Dropped] = []
    warnings: list[str] = []


class VocabularyAccount(BaseModel):
    missing_characters: dict[str, int] = {}  # those that the base cannot spell, with how often the bitext has them
    added_pieces: int = 0
    added_languages: list[str] = []


class Report(BaseModel):
    format: int = REPORT_FORMAT
    version: str  # Polygraft's
    method: str
    base: str  # as the user named it, so possibly a local path
    base_licence: str | None = None
    family: str
    directions: list[str]
    seed: int
    hardware: str
    parameters_before: int
    parameters_after: int
    parameters_trained: int
    plugin: bool = False  # whether the result is a plug-in beside the unchanged base
    verdict: Verdict
    outcomes: list[Outcome]
    first_base: str | None = None  # set when the base is itself an adapted model
    outcomes_since_first_base: list[Outcome] = []
    corpora: list[CorpusAccount] = []
    vocabulary: VocabularyAccount = VocabularyAccount()
    curves: list[Curve] = []
    seconds: dict[str, float] = {}  # by phase
    peak_gib: float | None = None  # of the device, in rehearsal and training
    notes: list[str] = []  # warnings, and what steering did
