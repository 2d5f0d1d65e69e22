"""Verify the model as it is saved, and write the run's files."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from polygraft import team
from polygraft.api.adaptation.inputs import Inputs
from polygraft.core.errors import InputError
from polygraft.core.files import remove, write_text
from polygraft.core.languages import ENGLISH, Direction
from polygraft.core.results import Outcome, Report
from polygraft.core.runs import Run
from polygraft.evaluation.exposure import TAUGHT
from polygraft.evaluation.transcripts import Transcripts
from polygraft.methods.job import Job
from polygraft.models.decoding import decoder_for, decoder_of
from polygraft.models.loading import load
from polygraft.models.snippet import stock_snippet
from polygraft.modules.plugin import PluginDecoder
from polygraft.report import render_card, render_page
from polygraft.retention.audit import Audit, Probe, References
from polygraft.retention.probing import probes
from polygraft.training.engine import Engine


@dataclass
class Candidate:
    """The job's result on disk. Scores come from there, so they are those of the files that the user gets."""

    job: Job
    inputs: Inputs
    base: str  # how to find the base again

    @property
    def folder(self) -> Path:
        return self.job.folder / "candidate"

    def estimate(self, audit: Audit) -> list[Outcome]:
        if plugin := self.job.plugin:  # the base itself serves the other directions
            audit = replace(audit, probes=[probe for probe in audit.probes if plugin.serves(probe.direction)])
        return audit.estimates(self.job.engine)

    def measure(self, audit: Audit) -> list[Outcome]:
        team.once(self._save)
        plugin = self.job.plugin
        decoder = PluginDecoder(plugin) if plugin else decoder_of(load(self.folder))
        self.transcripts = Transcripts(self.job.folder / "translations", lambda: decoder)
        return audit.measure(self.transcripts, audit.references)

    def _save(self) -> None:
        remove(self.folder)
        remove(self.job.folder / "translations")
        if plugin := self.job.plugin:
            replace(plugin, base=self.base).save(self.folder)
        else:
            taught = dict.fromkeys([*self.inputs.memory.taught, *self.inputs.scope.taught])
            self.job.model.network.config.update({TAUGHT: [str(direction) for direction in taught]})
            self.job.model.save(self.folder)

    def since(self, first_base: str, last: Audit, test: list[References], notes: list[str]) -> list[Outcome]:
        """The same audit against the model that the first of several runs began with."""
        try:
            first = load(first_base)
        except InputError as error:
            notes.append(f"There is no comparison with the first base. {error}")
            return []
        rehearsal, scope = self.job.rehearsal, self.job.rehearsal.scope
        scope = replace(scope, family=first.family, named=[], zero_shot=[])
        rehearsal = replace(rehearsal, family=first.family, scope=scope, teachers={})
        taught = [*self.inputs.memory.taught, *scope.taught]
        found = probes(Engine(first, self.job.engine.hardware), rehearsal)
        kept = [probe for probe in found if not _meant_to_move(probe, taught)]
        base = Transcripts(self.job.folder / "first-base", partial(decoder_for, first_base))
        audit = Audit(kept, [], [*test, *last.references], base, last.rehearsed)
        return [*audit.measure(self.transcripts, audit.references), *audit.estimates(self.job.engine)]

    def deliver(self, report: Report, run: Run) -> None:
        destination = run.plugin if self.job.plugin else run.model
        if not self.job.plugin:
            snippet = stock_snippet(self.job.model.family, self.inputs.scope.taught[0])
            write_text(self.folder / "README.md", render_card(report, snippet))
        remove(destination)  # left by a run that was stopped just here
        self.folder.replace(destination)
        remove(run.translations)
        self.transcripts.folder.replace(run.translations)
        self.inputs.memory.save(run.memory, self.base, self.inputs.lessons)
        write_text(run.page, render_page(report))
        run.finish(report)


def _meant_to_move(probe: Probe, taught: list[Direction]) -> bool:
    into_a_target = any(probe.direction.target == direction.target for direction in taught)
    return into_a_target and (probe.text != "general" or not any(map(ENGLISH.matches, probe.direction)))
