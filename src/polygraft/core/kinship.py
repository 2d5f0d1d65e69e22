"""Which languages are related, for those of NLLB and M2M-100 and some that are often added to them."""

from collections.abc import Iterable
from typing import NamedTuple

import langcodes

from polygraft.core.languages import Language

# Family, branch, and `Language.code`s. A bar parts a branch into clusters of close relatives.
# A creole stands with the language that gave it most of its words, since shared words are what a model can use.
_TREE = {
    "Indo-European": {
        "Germanic": "en tpi pcm jam sco | de lb yi gsw bar | nl af li fy nds | sv da no nn is fo",
        "Romance": "es ast an lad | pt gl kea pap | ca oc | fr wa ht mfe | it scn sc co nap vec lij lmo fur rm "
        "| ro rup | la",
        "Slavic": "ru uk be rue | pl szl csb | cs sk hsb dsb | sr hr bs sl | bg mk",
        "Baltic": "lt lv ltg",
        "Celtic": "ga gd gv | cy br kw",
        "Hellenic": "el grc",
        "Albanian": "sq",
        "Armenian": "hy hyw",
        "Iranian": "fa tg | ku ckb bal | ps | os",
        "Indo-Aryan": "hi ur awa hne | bho mag mai | bn as or | pa sd doi ks | gu | mr kok | ne | si dv | sa | rom",
    },
    "Uralic": {"Finnic": "fi et krl vro", "Sami": "se smn sms", "Ugric": "hu", "Permic": "kv udm"},
    "Turkic": {"Turkic": "tr az azb tk crh gag | kk ky kaa | tt ba | uz ug | sah tyv | cv"},
    "Mongolic": {"Mongolic": "mn bua xal"},
    "Kartvelian": {"Kartvelian": "ka xmf"},
    "Basque": {"Basque": "eu"},
    "Constructed": {"Esperantic": "eo io"},
    "Afroasiatic": {
        "Semitic": "ar acm acq aeb ajp apc ars ary arz arq mt | he | am ti",
        "Berber": "kab tzm zgh shi | taq tmh",
        "Cushitic": "so om aa",
        "Chadic": "ha",
    },
    "Niger-Congo": {
        "Bantu": "sw | ki kam | rw rn | lg nyn | ln kg | lua lu | kmb umb cjk | bem | ny tum | sn "
        "| zu xh ss nr nd | st tn nso | ts ve",
        "Volta-Niger": "yo | ig | ee fon",
        "Kwa": "ak tw gaa",
        "Gur": "mos dag | kbp",
        "Senegambian": "wo | ff fuv",
        "Ubangian": "sg",
    },
    "Mande": {"Manding": "bm dyu man"},
    "Nilotic": {"Western Nilotic": "din nus | luo ach"},
    "Saharan": {"Saharan": "kr"},
    "Dravidian": {"Dravidian": "ta ml | kn tcy | te"},
    "Sino-Tibetan": {
        "Sinitic": "zh yue wuu nan hak",
        "Tibetic": "bo dz",
        "Burmish": "my",
        "Sal": "kac brx",
        "Kuki-Chin": "lus cnh | mni",
    },
    "Japonic": {"Japonic": "ja"},
    "Koreanic": {"Koreanic": "ko"},
    "Kra-Dai": {"Tai": "th lo shn"},
    "Austroasiatic": {"Vietic": "vi", "Khmeric": "km", "Monic": "mnw", "Munda": "sat"},
    "Austronesian": {
        "Western Indonesian": "id ms min bjn ace | jv su ban mad",
        "South Sulawesi": "bug mak",
        "Philippine": "tl ceb war hil bik | ilo pag pam",
        "Barito": "mg",
        "Oceanic": "mi sm to haw ty | fj",
    },
    "Quechuan": {"Quechuan": "qu"},
    "Aymaran": {"Aymaran": "ay"},
    "Tupian": {"Tupi-Guarani": "gn"},
}


class _Lineage(NamedTuple):
    family: str
    branch: str
    cluster: str


_LINEAGES = {
    code: _Lineage(family, branch, cluster)
    for family, branches in _TREE.items()
    for branch, clusters in branches.items()
    for cluster in clusters.split("|")
    for code in cluster.split()
}


def branch_of(language: Language) -> str | None:
    """Such as `Romance` or `Bantu`; None for a language that the table lacks."""
    lineage = _LINEAGES.get(language.code)
    return lineage.branch if lineage else None


def neighbours(language: Language, candidates: Iterable[Language]) -> list[Language]:
    """The kin of `language` among the other candidates, nearest first.

    Its own varieties come first, then its cluster, the rest of its branch, and those of its family that share its
    script. Among equals, the one with more speakers leads.
    """
    distances = {other: _distance(language, other) for other in candidates if other != language}
    kin = [other for other, distance in distances.items() if distance is not None]
    return sorted(kin, key=lambda other: (distances[other], -speakers(other), other))


def speakers(language: Language) -> int:
    """CLDR's estimate for the whole world, or 0 where it has none."""
    return langcodes.Language.make(language.code).speaking_population()


def _distance(one: Language, other: Language) -> int | None:
    if one.code == other.code:
        return 0
    ours, theirs = _LINEAGES.get(one.code), _LINEAGES.get(other.code)
    if ours is None or theirs is None or ours.family != theirs.family:
        return None
    if ours.branch == theirs.branch:
        return 1 if ours.cluster == theirs.cluster else 2
    return 3 if one.script == other.script else None
