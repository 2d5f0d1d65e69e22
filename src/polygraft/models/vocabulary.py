"""Find what a tokenizer cannot spell, and add characters, subwords and language tags without moving an id."""

import copy
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from polygraft.core.errors import InputError, PolygraftError
from polygraft.core.languages import Language
from polygraft.core.results import VocabularyAccount
from polygraft.models import checkpoint
from polygraft.models.families import Family
from polygraft.models.families.base import ADDED_LANGUAGES, Side
from polygraft.models.growth import merges, rows
from polygraft.models.growth.editors import Editor, JsonEditor, SentencePieceEditor
from polygraft.models.loading import read_tokenizer
from polygraft.models.model import Model
from polygraft.models.quiet import quiet
from polygraft.models.subwords import JsonSubwords

NEW_SCRIPT_SHARE = 0.2  # of a text's letters that the base cannot spell
SAMPLE_LINES = 50_000  # per language, for learning subwords
FAMILIAR_WORTH = 0.5  # of a piece without a new character, which could capture old text that we were not shown


@dataclass(frozen=True)
class Growth:
    rows: list[int]  # the ids of the new tokens
    account: VocabularyAccount


@dataclass(frozen=True)
class _Text:
    """One language's text, and what it asks of the vocabulary."""

    language: Language
    sample: list[str]
    characters: Counter[str]
    unfolded: list[str]  # full-width punctuation, which the normaliser would turn into ASCII
    is_new_language: bool
    is_new_script: bool

    @property
    def is_new(self) -> bool:
        return self.is_new_language or self.is_new_script


def audit(family: Family, texts: Iterable[str]) -> dict[str, int]:
    """The characters that would become `<unk>`, with their counts, the commonest first."""
    return _missing(family, _normalized(family, _count_written(family, texts)))


def extend(model: Model, texts: dict[Language, list[str]], new_languages: list[Language]) -> Growth:
    """Grow the network in place until it spells `texts`, and give it a new `family`: read `model.family` again.

    Only new languages and scripts get subwords. The text of the others is kept from being split differently, so the
    more of them are given, the better.
    """
    base = model.family
    if lacking := [language for language in new_languages if not texts.get(language)]:
        raise InputError(f"There is no text to learn {lacking[0].name} from. Add a --pair with {lacking[0]}.")
    studied = [_study(base, language, lines, language in new_languages) for language, lines in texts.items()]
    missing = _missing(base, sum((text.characters for text in studied), Counter()))
    unclaimed = [each for each in new_languages if each not in base.sources or each not in base.targets]
    new_scripts = [text.language for text in studied if text.is_new_script]
    languages = list(dict.fromkeys(_as_added(base, language) for language in (*unclaimed, *new_scripts)))
    if not missing and not languages:
        return Growth([], VocabularyAccount())

    tags = {tag: language for language in unclaimed if (tag := base.new_tag(_as_added(base, language)))}
    files = _files_with_tags(base, list(tags))
    origins = {tag: rows.tag_origin(model, language, texts[language]) for tag, language in tags.items()}
    origins |= _add_pieces(base, files, studied)
    grown = _family_with(model, files, list(origins), languages)
    rows.grow(model, grown, origins)
    model.adopt(grown)
    account = VocabularyAccount(
        missing_characters=missing, added_pieces=len(origins) - len(tags), added_languages=list(map(str, languages))
    )
    return Growth(sorted(grown.ids[token] for token in origins), account)


def _knows(family: Family, language: Language) -> bool:
    return any(map(language.matches, [*family.sources, *family.targets]))


def _as_added(family: Family, language: Language) -> Language:
    """A region is kept only where it sets a variety apart from a language that the model has."""
    return language if _knows(family, language) else Language(language.code, language.script)


def _count_written(family: Family, texts: Iterable[str]) -> Counter[str]:
    """Normalising is slow, so only a text whose characters might be composed goes through it whole."""
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(text if unicodedata.is_normalized("NFC", text) else family.subwords["target"].normalize(text))
    return counts


def _normalized(family: Family, written: Counter[str]) -> Counter[str]:
    """The printable characters that reach the subword model."""
    counts: Counter[str] = Counter()
    for original, count in written.items():
        for character in family.subwords["target"].normalize(original).replace(" ", ""):
            if unicodedata.category(character) != "Cc":
                counts[character] += count
    return counts


def _missing(family: Family, counts: Counter[str]) -> dict[str, int]:
    return {character: count for character, count in counts.most_common() if character not in family.ids}


def _study(family: Family, language: Language, lines: list[str], is_added: bool) -> _Text:
    written = _count_written(family, lines)
    counts = _normalized(family, written)
    letters = Counter({character: count for character, count in counts.items() if character.isalpha()})
    is_new_script = sum(_missing(family, letters).values()) > NEW_SCRIPT_SHARE * letters.total()
    # A base that knows the script has learnt it with folded punctuation, and has to keep reading it so.
    unfolded = sorted(filter(_is_wide_punctuation, written)) if is_new_script else []
    sample = lines[:: len(lines) // SAMPLE_LINES + 1]
    return _Text(language, sample, counts, unfolded, is_added and not _knows(family, language), is_new_script)


def _is_wide_punctuation(character: str) -> bool:
    return unicodedata.east_asian_width(character) == "F" and unicodedata.category(character).startswith("P")


def _files_with_tags(family: Family, tags: list[str]) -> dict[str, bytes]:
    """The tokenizer as this version of transformers writes it, whichever files it was read from."""
    tokenizer = _tokenizer_from(family.files, family.config)
    family.add_tags(tokenizer, tags)
    with TemporaryDirectory() as folder, quiet():
        tokenizer.save_pretrained(folder)
        return checkpoint.tokenizer_files(Path(folder))


def _tokenizer_from(files: dict[str, bytes], config: Any) -> Any:
    with TemporaryDirectory() as folder:
        checkpoint.write_files(Path(folder), files)
        return read_tokenizer(Path(folder), config)


def _add_pieces(family: Family, files: dict[str, bytes], studied: list[_Text]) -> dict[str, rows.Origin]:
    """Edit each subword model in `files`, and say where the row of each new piece comes from."""
    characters: list[str] = []
    joined: dict[str, rows.Origin] = {}
    for file in dict.fromkeys(subwords.file for subwords in family.subwords.values()):
        sides = [side for side, subwords in family.subwords.items() if subwords.file == file]
        texts = [text for text in studied if text.is_new or _on_any(family, text.language, sides)]
        is_json = file == JsonSubwords.file
        editor = JsonEditor(files[file], family.unk) if is_json else SentencePieceEditor(files[file])
        editor.keep_unfolded([character for text in texts for character in text.unfolded])
        editor.add_characters(character for text in texts for character in (*text.characters, *text.unfolded))
        words = _words_of(editor, texts)
        # A SentencePiece model may know pieces that its table of ids lacks.
        characters += [*editor.added, *(piece for word in chain(*words) for piece in word if piece in editor.scores)]
        learnt = _learn(editor, texts, *words)
        editor.add_merges(learnt)
        joined |= {"".join(pair): rows.Origin(list(pair)) for pair in learnt}
        files[file] = editor.content()
    origins = rows.character_origins([piece for piece in dict.fromkeys(characters) if piece not in family.ids], family)
    return origins | {piece: origin for piece, origin in joined.items() if piece not in family.ids}


def _on_any(family: Family, language: Language, sides: list[Side]) -> bool:
    return len(sides) > 1 or family.accepts(language, sides[0])


def _words_of(editor: Editor, texts: list[_Text]) -> tuple[Counter[merges.Word], Counter[merges.Word]]:
    """The words of the new languages and scripts, and those of the old."""
    new, old = ([line for text in texts if text.is_new == is_new for line in text.sample] for is_new in (True, False))
    split = editor.split(new + old)
    return merges.count_words(split[: len(new)]), merges.count_words(split[len(new) :])


def _learn(
    editor: Editor, texts: list[_Text], new: Counter[merges.Word], old: Counter[merges.Word]
) -> list[merges.Merge]:
    if not new:
        return []
    captures, fresh = merges.joinable(old), set(editor.added)
    familiar_worth = FAMILIAR_WORTH if any(text.is_new_language and not text.is_new_script for text in texts) else 0

    def worth(piece: str) -> float:
        if piece in captures or piece in editor.scores:
            return 0
        return familiar_worth if fresh.isdisjoint(piece) else 1

    return merges.learn(new, worth)


def _family_with(model: Model, files: dict[str, bytes], tokens: list[str], languages: list[Language]) -> Family:
    base, config = model.family, copy.deepcopy(model.network.config)
    config.vocab_size = max(config.vocab_size, max(base.ids.values()) + 1 + len(tokens))
    config.update({ADDED_LANGUAGES: list(dict.fromkeys([*base.added, *map(str, languages)]))})
    base.register(tokens, files, config)
    grown = type(base)(_tokenizer_from(files, config), config, files, base.card)
    if moved := [token for token, index in base.ids.items() if grown.ids.get(token) != index and index != base.pad]:
        raise PolygraftError(f"Adding to the tokenizer of '{model.name}' would move the token '{moved[0]}'.")
    return grown
