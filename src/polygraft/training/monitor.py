"""What validation decides: the best step, when to stop, and how firmly to hold the model to the base."""

from dataclasses import dataclass, field

from polygraft.core.progress import log
from polygraft.core.results import Curve
from polygraft.training.stage import Stage

PATIENCE = 3  # checks in a row that are clearly worse than the best
TRIMMABLE = 1.5  # this share of the budget costs less to trim afterwards than to restrain in training
TOLERANCE = 0.03  # BLEU goes on rising while the loss creeps up, so a later step wins a near tie


@dataclass(frozen=True)
class Reading:
    loss: float  # on the validation pairs
    budget_used: float = 0.0  # 1 is the limit


@dataclass
class History:
    """All that a stage needs to go on, beside its weights and optimizer."""

    first_loss: float
    restraint: float
    step: int = 0
    best_step: int = 0
    best_loss: float | None = None
    setbacks: int = 0
    finished: bool = False
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    recent: list[dict[str, float]] = field(default_factory=list)  # training losses not yet in a curve

    @classmethod
    def begin(cls, stage: Stage, reading: Reading) -> "History":
        history = cls(reading.loss, stage.restraint.start if stage.restraint else 1.0)
        history._plot({"validation loss": reading.loss})
        return history

    def add(self, losses: dict[str, float]) -> None:
        self.step += 1
        self.recent.append(losses)

    def check(self, stage: Stage, reading: Reading) -> None:
        values = {name: sum(step[name] for step in self.recent) / len(self.recent) for name in self.recent[0]}
        values["validation loss"] = reading.loss
        if stage.restraint:
            values |= {"share of the budget used": reading.budget_used, "restraint": self.restraint}
        self._plot(values)
        self.recent = []
        log.debug("%s, step %d: %s", stage.name, self.step, {name: round(v, 3) for name, v in values.items()})
        if stage.keeps_best:
            self._rank(reading)
        else:
            self.best_step = self.step
        self._steer(stage, reading.budget_used)
        # Only while the model is free to improve does a setback mean overfitting.
        overfits = self.setbacks >= PATIENCE and reading.budget_used < 1 and self.step * 2 >= stage.steps
        self.finished = self.step >= stage.steps or overfits

    def curves_of(self, stage: Stage) -> list[Curve]:
        return [Curve(stage=stage.name, name=name, points=points) for name, points in self.curves.items()]

    def _rank(self, reading: Reading) -> None:
        """Judge a step by the loss expected after it is trimmed as far as the budget needs.

        Trimming that keeps 1 - (1 - s)^2 of the gain keeps roughly s^4 of the forgetting.
        """
        share = max(1.0, reading.budget_used) ** -0.25
        loss = reading.loss + max(0.0, self.first_loss - reading.loss) * (1 - share) ** 2
        if self.best_loss is None or loss <= self.best_loss * (1 + TOLERANCE):
            self.best_step, self.best_loss, self.setbacks = self.step, min(loss, self.best_loss or loss), 0
        else:
            self.setbacks += 1

    def _steer(self, stage: Stage, budget_used: float) -> None:
        if bounds := stage.restraint:
            # Part of the drift is noise from the steps themselves, and goes as the learning rate falls.
            allowed = TRIMMABLE * (1 + stage.rate_at(self.step))
            factor = min(max(budget_used / allowed, 1 / 3), 3)
            self.restraint = min(max(self.restraint * factor, bounds.least), bounds.most)

    def _plot(self, values: dict[str, float]) -> None:
        for name, value in values.items():
            self.curves.setdefault(name, []).append((self.step, value))
