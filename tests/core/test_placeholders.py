import pytest

from polygraft.core.placeholders import has_words, invented, missing, placeholders


@pytest.mark.parametrize(
    "placeholder",
    [
        *("%s", "%d", "%.2f", "%(name)s", "%(total)05.1f", "%1$s", "%lld", "%@", "%%", "%1"),
        *("{}", "{0}", "{order.code}", "{price:>8.2f}", "{name!r}", "{ $user }", "{n, number}"),
        *("{{ user.name }}", "{% endif %}", "${HOME}", "%{count}", "$name"),
        "{n, plural, one {# day for {who}} other {# days}}",
        *("<b>", "</b>", "<br/>", "<0>", '<a href="%(url)s" class="x">', "<a %(attributes)s>", "&amp;", "&#8230;"),
        *("https://example.org/a?b=1&c=2#d", "www.example.org", "https://example.org/Rust_(film)", "ann@example.org"),
    ],
)
@pytest.mark.parametrize("frame", ["Siehe {}.", "Siehe ({}), bitte", "见{}了解。"])
def test_a_placeholder_is_found_whole(placeholder, frame):
    assert placeholders(frame.format(placeholder)) == [placeholder]


@pytest.mark.parametrize(
    "prose",
    ["50 % des gens", "eine 5%ige Lösung", "a < b and c > d", "R&D; later", "US$m or $5", "%50 faiz", "a <unk> b"],
)
def test_prose_has_no_placeholders(prose):
    assert placeholders(prose) == []


@pytest.mark.parametrize(
    ("source", "translation", "lost"),
    [
        ("{a} und {b}", "{b} et {a}", []),
        ("%s von %s", "%s", ["%s"]),
        ("Hallo %(name)s", "Salut %(nom)s", ["%(name)s"]),
        ("1,5 Liter", "1.5 litres", []),
        ("1.234,56 Euro", "1 234,56 euros", []),
        ("2,5 Millionen", "250万", []),
        ("im Jahr 1987", "في عام ١٩٨٧", []),
        ("3 Kinder, 100 Tage", "trois enfants, cent jours", []),
        ("um 14.30 Uhr am 12.05.2024", "at 2:30 p.m. on May 12, 2024", []),
        ("the 1950s", "die Fünfziger", []),
        ("im Jahr 1987", "en 1978", ["1987"]),
        ("Nummer 42 kostet 19,99", "le numéro coûte cher", ["42", "19,99"]),
        ("42 unter www.a.org/42", "sous www.a.org/42", ["42"]),
    ],
)
def test_missing(source, translation, lost):
    assert [part[0] for part in missing(source, translation)] == lost


def test_invented_counts_repeats():
    assert [part[0] for part in invented("{a} %s", "{a} {a} %s {b}")] == ["{a}", "{b}"]


@pytest.mark.parametrize(
    ("text", "expected"), [("", False), ("<b>{n}</b>: 3,5 %", False), ("https://a.org", False), ("{n} 天", True)]
)
def test_has_words(text, expected):
    assert has_words(text) is expected
