import random
from itertools import product

import pytest
from data.sample import bitext_of, pairs_of
from hypothesis import given
from hypothesis import strategies as st

from polygraft.core.errors import InputError
from polygraft.data.splitting import split, without

WORDS = ["".join(letters) for letters in product("bdgklmnprstz", "aeiou", "lmnrst", "ao")]
SHORT = "Der Zug fährt heute um 9 Uhr ab."
LONG = (
    "Nach langer Beratung hat der Rat am Abend beschlossen, die alte Brücke über den Fluss im kommenden Jahr "
    "abzureißen und an ihrer Stelle eine neue zu bauen."
)


def invented(count: int, seed: int = 0) -> list[tuple[str, str]]:
    rng = random.Random(seed)
    return [tuple(" ".join(rng.choices(WORDS, k=rng.randint(5, 15))) for _ in range(2)) for _ in range(count)]


@pytest.mark.parametrize(
    ("held", "text", "is_near"),
    [
        (SHORT, "DER ZUG FÄHRT HEUTE, UM 10:30 UHR AB!", True),
        (SHORT, "Der Zug fa\u0308hrt heute um 9 Uhr ab", True),
        (SHORT, "Der Bus fährt heute um 9 Uhr ab.", True),
        (SHORT, "Der Zug fährt um 9 Uhr ab.", True),
        (SHORT, "Der letzte Zug fährt heute um 9 Uhr ab.", True),
        (SHORT, "Der Bus kommt morgen um 9 Uhr an.", False),
        (LONG, LONG.replace("langer", "kurzer").replace("Fluss", "Kanal"), True),
        (LONG, "Nach langer Beratung hat der Rat am Abend nichts beschlossen.", False),
        ("Per E-Mail", "per email", True),
        ("Datei öffnen", "Datei schließen", False),
        ("1984", "1984", True),
        ("1984", "2001", False),
        ("孩子们在花园里玩。", "孩子们在公园里玩", True),
        ("孩子们在花园里玩。", "火车今天晚点。", False),
    ],
)
def test_what_counts_as_near(held, text, is_near):
    bitext = bitext_of([*invented(3), (text, "autre")])
    assert len(without(bitext, [bitext_of([("different", held)], "en-de")])) == 4 - is_near


def test_only_the_same_language_is_compared():
    bitext = bitext_of([(SHORT, "autre")])
    assert len(without(bitext, [bitext_of([(SHORT, SHORT)], "en-fr"), bitext_of([])])) == len(without(bitext, [])) == 1


@given(seed=st.integers(0, 999), size=st.integers(1, 60))
def test_no_relative_of_a_validation_pair_stays_in_training(seed, size):
    rng, pairs, family = random.Random(seed), [], {}
    for number, (source, target) in enumerate(invented(400, seed)):
        others = [(source.upper() + " 7!", invented(1, 1000 + number)[0][1]), (source, f"{target} {rng.choice(WORDS)}")]
        for pair in [(source, target), *others[: rng.choice([0, 0, 0, 1, 2])]]:
            pairs.append(pair)
            family[pair] = number
    train, validation = map(pairs_of, split(bitext_of(pairs), size, seed))
    held = set(map(family.get, validation))
    assert train == [pair for pair in pairs if family[pair] not in held]
    assert size // 2 <= len(validation) <= size


def test_pairs_with_many_relatives_stay_in_training():
    template = [(f"Bitte öffnen Sie Datei {word}", f"Ouvrez donc le fichier {word}") for word in WORDS[:500]]
    bitext = bitext_of(template + invented(1500))
    train, validation = split(bitext, 100, seed=0)
    assert (len(train), len(validation)) == (1900, 100)
    assert validation.sources == split(bitext, 100, 0)[1].sources != split(bitext, 100, 1)[1].sources


def test_a_small_bitext_keeps_half_and_a_uniform_one_is_refused():
    assert list(map(len, split(bitext_of(invented(10)), 500, 0))) == [5, 5]
    assert list(map(len, split(bitext_of(invented(10)), 0, 0))) == [10, 0]
    with pytest.raises(InputError, match="--dev"):
        split(bitext_of([(f"Satz {number}", f"phrase {number}") for number in range(50)]), 5, 0)
