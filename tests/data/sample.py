"""Model-written sentences, and short ways to write and read files of them."""

from pathlib import Path

from polygraft.core.languages import Direction
from polygraft.data.bitext import Bitext
from polygraft.data.reading import read

DE_FR = Direction.parse("de-fr")
LINES = """\
Der Zug nach Hamburg fährt heute später ab.|Le train pour Hambourg part plus tard aujourd'hui.|The train to Hamburg leaves later today.
Wir haben gestern Abend Suppe gekocht, weil es kalt war.|Nous avons fait de la soupe hier soir, car il faisait froid.|We made soup last night, because it was cold.
Meine Schwester sagte "guten Morgen" und ging.|Ma sœur a dit "bonjour" et elle est partie.|My sister said "good morning" and left.
Bitte schließen Sie das Fenster; es regnet.|Veuillez fermer la fenêtre ; il pleut.|Please close the window; it is raining.
Die Kinder spielen im Garten hinter dem Haus.|Les enfants jouent dans le jardin derrière la maison.|The children are playing in the garden behind the house.
Ich suche seit einer Stunde meinen Schlüssel.|Je cherche ma clé depuis une heure.|I have been looking for my key for an hour.
"""  # noqa: E501
GERMAN, FRENCH, ENGLISH = map(list, zip(*(line.split("|") for line in LINES.splitlines()), strict=True))
PAIRS = list(zip(GERMAN, FRENCH, strict=True))


def write(path: Path, lines: list[str] | str, encoding: str = "utf-8") -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((lines if isinstance(lines, str) else "".join(f"{line}\n" for line in lines)).encode(encoding))
    return path


def pairs_of(bitext: Bitext) -> list[tuple[str, str]]:
    return list(zip(bitext.sources, bitext.targets, strict=True))


def pairs_in(data, pair: str = "de-fr") -> list[tuple[str, str]]:
    return pairs_of(read(data, Direction.parse(pair)))


def bitext_of(pairs: list[tuple[str, str]], pair: str = "de-fr") -> Bitext:
    return Bitext.of(Direction.parse(pair), [source for source, _ in pairs], [target for _, target in pairs])
