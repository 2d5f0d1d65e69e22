"""How well the base translates each language on each kind of text, found without references by a round trip."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import fmean

from polygraft.core.languages import Direction, Language
from polygraft.core.progress import log
from polygraft.data.identify import is_other_language
from polygraft.evaluation.scores import bleu
from polygraft.retention.passages import ASSUMED, HELD_OUT, Passage, Row, fill
from polygraft.retention.scope import Scope
from polygraft.retention.writer import Writer

GLANCE = 12  # sentences of a passage that tell whether the base knows a language at all
UNKNOWN_BELOW = 2.0
STRONG = 20.0  # BLEU from which a pivot is worth imitating
GENERALIST = 8.0  # the best round trip of general text, for a base that has no one domain
AT_HOME = 35.0  # the mean round trip of other text, for that to be the base's own domain
AMPLE = 900  # sentences; on fewer, a student learns the rehearsal by heart
HOME_TRIPS, HOME_COPIES = 3, 4


@dataclass(frozen=True)
class Teacher:
    """The base's best way into a taught language."""

    bleu: float
    pivots: bool  # whether it goes by way of English

    @property
    def is_strong_pivot(self) -> bool:
        return self.pivots and self.bleu >= STRONG


def survey(writer: Writer, scope: Scope, passages: list[Passage], seed: int) -> Scope:
    """Note each passage's strengths, and drop from the scope the languages that the base only claims to know.

    A base that is at home in none of the passages writes one more, or there would be no telling what it forgets.
    """
    foreign = [language for language in scope.watched if language != scope.english]

    def glance(passage: Passage) -> dict[Language, float]:
        return _round_trips(writer, scope, passage, [dict(row) for row in passage.held_out[:GLANCE]], foreign)

    glances = [glance(passage) for passage in passages]
    if not any(map(is_at_home, passages, glances)):
        passages.append(home_text(writer, scope, Passage.general(scope.english, seed), seed))
        glances.append(glance(passages[-1]))
    best = {language: max(found.get(language, ASSUMED) for found in glances) for language in foreign}
    known = scope.without(language for language in foreign if best[language] < UNKNOWN_BELOW)
    for passage in passages:
        passage.strength = _round_trips(writer, known, passage, passage.held_out[:HELD_OUT], known.watched)
        log.debug("%s: %s", passage.name, {str(each): round(value, 1) for each, value in passage.strength.items()})
    return known


def is_at_home(passage: Passage, round_trips: dict[Language, float]) -> bool:
    """Whether the passage shows what the base does best. Simple sentences of any domain come back fairly well."""
    if passage.name == "general":
        return max(round_trips.values(), default=GENERALIST) >= GENERALIST
    return len(passage.rows) >= AMPLE and fmean(round_trips.values() or [0]) >= AT_HOME


def home_text(writer: Writer, scope: Scope, general: Passage, seed: int) -> Passage:
    """Text of the kind that the base was trained on: where sampled round trips take any other text."""
    ways = [Direction(scope.english, language) for language in scope.watched]
    ways = [way for way in ways if scope.knows(way) and scope.knows(way.reversed())]
    texts = [row[scope.english] for row in general.rows] * HOME_COPIES if ways else []
    for trip in range(HOME_TRIPS):
        routes = list(islice(cycle(ways), trip, trip + len(texts)))
        abroad = writer.translate(list(zip(texts, routes, strict=True)), seed)
        texts = writer.translate(
            [(text, way.reversed()) for text, way in zip(abroad, routes, strict=True) if text], seed
        )
    return Passage.of_text("base-written", scope.english, filter(None, texts), seed)


def strength(passage: Passage, direction: Direction) -> float:
    """How much a direction has to lose on a passage: the round trip of its weaker language."""
    return min((passage.strength[side] for side in direction if side in passage.strength), default=ASSUMED)


def _round_trips(
    writer: Writer, scope: Scope, passage: Passage, rows: list[Row], languages: list[Language]
) -> dict[Language, float]:
    fill(writer, scope, passage.given, [(row, languages) for row in rows])
    english = scope.english
    outward = [Direction(english, language) for language in languages]
    returning = [way.target for way in outward if scope.knows(way) and scope.knows(way.reversed())]
    originals = [{english: row[english]} for row in rows if row.get(english)]
    if not originals:
        return dict.fromkeys(returning, 0.0)
    if set(returning).isdisjoint(passage.given):
        originals = [row for row in rows if row.get(english)]
    fill(writer, scope, [], [(row, returning) for row in originals])
    requests = {
        (language, index): (row[language], Direction(language, english))
        for language in returning
        for index, row in enumerate(originals)
        if _is_translated(row, language, english)
    }
    back = dict(zip(requests, writer.translate(list(requests.values())), strict=True))
    references = [row[english] for row in originals]
    return {
        language: bleu([back.get((language, index), "") for index in range(len(originals))], references, english)
        for language in returning
    }


def _is_translated(row: Row, language: Language, english: Language) -> bool:
    """A copy of the English would come back perfectly."""
    text = row[language]
    return text not in ("", row[english]) and not is_other_language([text], language)[0]


def copied(writer: Writer, scope: Scope, passages: Sequence[Passage]) -> list[Direction]:
    """The taught directions in which the base mostly repeats its source."""
    found = []
    for passage in (passage for passage in passages if passage.is_lesson):
        direction, rows = Direction(*passage.given).reversed(), passage.held_out[: 2 * HELD_OUT]
        requests = [(row[direction.source], direction) for row in rows if scope.knows(direction)]
        repeats = [text == source for text, (source, _) in zip(writer.translate(requests), requests, strict=True)]
        found += [direction] * (2 * sum(repeats) > len(rows))
    return found


def teachers(writer: Writer, scope: Scope, passages: Sequence[Passage]) -> dict[Language, Teacher]:
    """For each taught target, the base's better way to the real validation targets: directly, or by English."""
    found = {}
    for passage in (passage for passage in passages if passage.is_lesson):
        (target, source), english, rows = passage.given, scope.english, passage.held_out[: 2 * HELD_OUT]
        sources, references = [row[source] for row in rows], [row[target] for row in rows]
        ways = [Teacher(0.0, pivots=False)]
        if scope.knows(direct := Direction(source, target)):
            ways.append(
                Teacher(bleu(writer.translate([(text, direct) for text in sources]), references, target), False)
            )
        if source != english and scope.knows(onward := Direction(english, target)):
            # From the source if the base can read it, since English made from the target gives the answer away.
            side = source if scope.knows(Direction(source, english)) else target
            middle = writer.translate(
                [(row[side], Direction(side, english)) for row in rows if scope.knows(Direction(side, english))]
            )
            if middle:
                ways.append(
                    Teacher(bleu(writer.translate([(text, onward) for text in middle]), references, target), True)
                )
        found[target] = max(ways, key=lambda way: way.bleu)
        log.debug("Teachers of %s: %s", target, ways[1:])
    return found
