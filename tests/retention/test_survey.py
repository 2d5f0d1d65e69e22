import pytest

from polygraft.core.languages import ENGLISH, Language
from polygraft.retention.passages import Passage
from polygraft.retention.survey import is_at_home


@pytest.mark.parametrize(
    ("name", "sentences", "round_trips", "expected"),
    [
        ("general", 950, [16, 1], True),
        ("general", 950, [1, 1], False),
        ("general", 950, [], True),  # a model that translates one way only
        ("in-domain", 5000, [70, 50], True),
        ("in-domain", 450, [70, 50], False),  # too few to rehearse on
        ("in-domain", 5000, [30, 15], False),  # simple sentences, of a domain that is not the base's
    ],
)
def test_a_specialist_needs_text_of_its_own_domain(name, sentences, round_trips, expected):
    passage = Passage(name, [ENGLISH], [{}] * sentences, [])
    assert is_at_home(passage, dict(zip(map(Language.parse, ("fr", "de")), round_trips, strict=False))) == expected
