"""Score every system of a comparison on the same text."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from pathlib import Path
from statistics import fmean, stdev
from typing import Self, get_args

import numpy as np

from polygraft.api.opening import open_decoder, open_model
from polygraft.core.comparison import Column, Mean, Picture, System
from polygraft.core.files import whole, write_text
from polygraft.core.kinship import branch_of
from polygraft.core.languages import ENGLISH, Direction, Language
from polygraft.core.results import Group
from polygraft.core.runs import Run
from polygraft.data.bitext import Bitext
from polygraft.data.reading import languages_in, read, read_all
from polygraft.evaluation import check_scorable
from polygraft.evaluation.comparing import interval_of, resampled_bleu
from polygraft.evaluation.geometry import flattened, representations, retrieval_accuracy
from polygraft.evaluation.planning import around
from polygraft.evaluation.scores import bleu_counts, bleu_of
from polygraft.evaluation.transcripts import Transcripts
from polygraft.retention.scope import Scope

Scores = dict[Direction, np.ndarray]  # BLEU, and after it that of each resample
SAMPLED_IN_ALL, LEAST_SAMPLED = 100_000, 50  # sentences outside the main table; and of each such direction
PICTURED_LANGUAGES, PICTURED_SENTENCES = 6, 200


@dataclass(frozen=True)
class Exam:
    groups: dict[Direction, Group]  # the main table's directions, which are scored whole
    bitexts: dict[Direction, Bitext]
    sample: int
    folder: Path  # for what a resumed comparison should not compute again

    @classmethod
    def of(cls, files: list[Path], scope: Scope, sample: int | None, folder: Path) -> Self:
        sides = [side for direction in scope.taught for side in direction]
        languages = [next(filter(each.matches, sides), each) for each in languages_in(files)]
        directions = [*around(scope.taught, languages), *map(Direction._make, permutations(languages, 2))]
        bitexts = read_all(files, [each for each in dict.fromkeys(directions) if scope.family.supports(each)])
        bitexts |= {each: read(files, each) for each in scope.taught if each not in bitexts}  # or says why not
        for direction in bitexts:
            check_scorable(direction.target)
        groups = {each: group for each, group in around(scope.taught, languages).items() if each in bitexts}
        sample = sample or max(SAMPLED_IN_ALL // max(1, len(bitexts) - len(groups)), LEAST_SAMPLED)
        sampled = {each: bitext.sample(sample, 0) for each, bitext in bitexts.items() if each not in groups}
        return cls(groups, bitexts | sampled, max(map(len, sampled.values()), default=0), folder)

    @property
    def languages(self) -> list[Language]:
        found = {side for direction in self.bitexts for side in direction}
        return sorted(found, key=lambda language: (family_of(language), language))

    def scores(self, model: Path, folder: Path, pivot: Language | None = None) -> Scores:
        """`folder` holds the model's translations, and may have some already."""
        bitexts = [self.bitexts[direction] for direction in (self.groups if pivot else self.bitexts)]
        path = folder / f"scores-{pivot or self.sample}.npy"
        if not path.exists():
            texts = Transcripts(folder, partial(open_decoder, model)).of(bitexts, pivot)
            counts = (
                bleu_counts(own, each.targets, each.direction.target) for own, each in zip(texts, bitexts, strict=True)
            )
            with whole(path) as scratch:
                np.save(scratch, [np.append(bleu_of(each.sum(0)), resampled_bleu(each)) for each in counts])
        return dict(zip((bitext.direction for bitext in bitexts), np.load(path), strict=True))

    def scores_of(self, run: Run) -> Scores:
        if not (folder := self.folder / run.folder.name).exists():
            with whole(folder) as scratch:
                shutil.copytree(run.translations, scratch)
        return self.scores(run.folder, folder)

    def picture(self, model: Path, name: str) -> Picture | None:
        """Of the sources of the same target sentences, and of those themselves."""
        path = self.folder / name / "picture.json"
        if not path.exists():
            taught = next(iter(self.groups))
            into_target = [self.bitexts[each] for each in self.groups if each.target == taught.target]
            parallel = [each for each in into_target if each.targets == into_target[0].targets]
            opened, vectors = open_model(model), {}
            for bitext in [parallel[0].reversed(), *parallel][:PICTURED_LANGUAGES]:
                if opened.family.supports(bitext.direction):
                    sources = opened.family.encode_sources(
                        bitext.sample(PICTURED_SENTENCES, 0).sources, bitext.direction
                    )
                    vectors[str(bitext.direction.source)] = representations(opened, sources)
            if len(vectors) < 2:
                return None
            points = np.split(flattened(np.concatenate([*vectors.values()])).astype(float).round(1), len(vectors))
            by_language = {language: own.tolist() for language, own in zip(vectors, points, strict=True)}
            write_text(
                path, Picture(retrieval=retrieval_accuracy([*vectors.values()]), points=by_language).model_dump_json()
            )
        return Picture.model_validate_json(path.read_bytes())

    def system(self, label: str, seeds: Sequence[Scores], base: Scores) -> System:
        bleu = {each: fmean(scores[each][0] for scores in seeds) for each in seeds[0]}
        columns: dict[Column, list[Direction]] = {group: self._members(group) for group in get_args(Group)}
        columns["average"] = list(self.groups)
        centric = [
            each for each, group in self.groups.items() if group != "supervised" and any(map(ENGLISH.matches, each))
        ]
        losses = [max(0, base[each][0] - scores[each][0]) for each in centric for scores in seeds]
        change = {each: bleu[each] - base[each][0] for each in self.groups}
        return System(
            label=label,
            means={name: _mean(members, seeds, base) for name, members in columns.items() if members},
            lost=fmean(losses) if losses else None,
            bleu={str(direction): value for direction, value in bleu.items()},
            families={group: self._by_family(group, change) for group in ("kept", "zero-shot")},
        )

    def _by_family(self, group: Group, change: dict[Direction, float]) -> dict[str, float]:
        """Zero-shot directions go by their source, and old ones by the side that is not English."""
        found = defaultdict(list)
        for direction in self._members(group):
            by_target = group == "kept" and ENGLISH.matches(direction.source)
            found[family_of(direction.target if by_target else direction.source)].append(change[direction])
        return {family: fmean(changes) for family, changes in sorted(found.items())}

    def _members(self, group: Group) -> list[Direction]:
        return [direction for direction, own in self.groups.items() if own == group]


def family_of(language: Language) -> str:
    return branch_of(language) or "other"


def _mean(directions: list[Direction], seeds: Sequence[Scores], base: Scores) -> Mean:
    by_seed = np.array([np.mean([scores[each] for each in directions], axis=0) for scores in seeds])
    change = by_seed.mean(0) - np.mean([base[each] for each in directions], axis=0)
    spread = stdev(by_seed[:, 0]) if len(seeds) > 1 else None
    return Mean(bleu=by_seed[:, 0].mean(), change=change[0], interval=interval_of(change[1:]), spread=spread)
