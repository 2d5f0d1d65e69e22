"""Reports with made-up figures and model-written sentences."""

import math
import random

import pytest

from polygraft.core import results

SAMPLE = results.Sample(
    source="Ihre Bestellung {code} wurde bezahlt.",
    reference="Votre commande {code} a été payée.",
    before="Votre Bestellung est payé.",
    after="Votre commande {code} est payée.",
)


def make_outcome(direction="de-fr", group="supervised", change=8.0, evidence="human", **fields):
    def score(bleu):
        signatures = {"bleu_signature": "nrefs:1|tok:13a", "chrf_signature": "nrefs:1|nw:2"}
        return results.Score(bleu=bleu, chrf=bleu + 21, off_target=0.02, placeholders=40, **signatures)

    usual = {"text": "test", "sentences": 1000, "interval": (change - 0.6, change + 0.7), "samples": [SAMPLE]}
    if evidence != "agreement":
        usual |= {"before": score(16), "after": score(16 + change)}
    return results.Outcome(direction=direction, group=group, evidence=evidence, change=change, **usual | fields)


def make_report(verdict=None, **fields):
    losses = {"budget": 0.5, "mean_loss": 0.3, "worst_loss": 0.3, "worst_direction": "de-en"}
    flags = {"within_budget": True, "estimated": False, "enforced": True}
    usual = {
        "version": "0.1.0",
        "method": "graft",
        "base": "acme/translator",
        "base_licence": "apache-2.0",
        "family": "nllb",
        "directions": ["de-fr"],
        "seed": 1,
        "hardware": "2 CPU cores",
        "parameters_before": 600_000_000,
        "parameters_after": 600_000_000,
        "parameters_trained": 33_000_000,
        "verdict": results.Verdict(**losses | flags | (verdict or {})),
        "outcomes": [make_outcome(), make_outcome("de-en", "kept", -0.3)],
    }
    return results.Report(**usual | fields)


def make_full_report():
    """Every section, and 100 directions."""
    noise = random.Random(1)
    codes = ["af", "ar", "cs", "es", "et", "fi", "he", "hi", "it", "ja", "ko", "nl", "pl", "pt", "ro", "ru"]
    old = [f"{source}-{target}" for source in codes for target in codes[:7] if source != target][:96]
    outcomes = [
        make_outcome(),
        make_outcome("cs-fr", "zero-shot", 4.2),
        make_outcome("de-en", "kept", -0.3),
        make_outcome("en-fr", "zero-shot", 1.4, "back-translated", text="validation"),
        *(make_outcome(one, "kept", noise.gauss(-0.2, 0.3), "agreement", text="general") for one in old),
    ]
    loss = [(step, 2 + 3 * math.exp(-step / 150) + noise.gauss(0, 0.15)) for step in range(1, 900)]
    duplicates = results.Dropped(rule="duplicate", count=41, examples=[("new.de:17", "Guten Tag", "Bonjour")])
    return make_report(
        verdict={"estimated": True},
        base_licence="cc-by-nc-4.0",
        outcomes=outcomes,
        first_base="acme/first",
        outcomes_since_first_base=[make_outcome("de-en", "kept", -0.8)],
        corpora=[results.CorpusAccount(direction="de-fr", read=5000, kept=4959, dropped=[duplicates])],
        vocabulary=results.VocabularyAccount(missing_characters={"ê": 310, "{": 52}, added_pieces=2),
        curves=[
            results.Curve(stage="learning", name="cross-entropy", points=loss),
            results.Curve(stage="learning", name="validation BLEU", points=[(0, 16), (300, 22), (600, 23.6)]),
        ],
        seconds={"reading": 3, "rehearsal text": 48, "training": 310, "scoring": 65},
        notes=["Moved 10% back towards the base to meet the budget."],
    )


@pytest.fixture
def outcome():
    return make_outcome


@pytest.fixture
def report():
    return make_report


@pytest.fixture
def full_report():
    return make_full_report()
