"""What defines each of the techniques against interference."""

import math
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from bitexts import sentences
from hypothesis import given
from hypothesis import strategies as st

import polygraft
from polygraft.core.languages import Direction, directions
from polygraft.data.bitext import Bitext
from polygraft.data.sampling import lines_by_language
from polygraft.methods import specific
from polygraft.methods.job import Job
from polygraft.methods.registry import method_named
from polygraft.methods.robt import back_translated
from polygraft.models.decoding import eager_decoder
from polygraft.models.fresh import volt
from polygraft.models.loading import load
from polygraft.modules.sde import ngrams, words_at
from polygraft.retention.rehearsal import Rehearsal
from polygraft.retention.scope import Scope
from polygraft.training.batching import Batch, Stream
from polygraft.training.engine import Engine, Pass
from polygraft.training.examples import Examples
from polygraft.training.hardware import Hardware
from polygraft.training.losses import overconfidence, translation
from polygraft.training.trainer import Trainer

TRAINED = directions("en-de,en-fr,de-en")
EN_DE, EN_FR, DE_EN = TRAINED
MODULES = ["language-aware", "serial-adapter", "ciat", "sparse-layer"]


def job_for(checkpoint):
    engine = Engine(load(checkpoint), Hardware.find(allows_fp16=True, precision="fp32"))
    family = engine.model.family
    bitexts = [Bitext.of(each, *(sentences(side.code, 6) for side in each)) for each in TRAINED]
    examples = [Examples.encode(family, each.direction, each.sources, each.targets) for each in bitexts]
    return Job(engine, bitexts, examples, [], Rehearsal(family, None, Scope.plan(family, TRAINED), [], {}), None, 0)


def stages_of(job, name, **options):
    return method_named(name, {"steps": 4, "learning_rate": 0.02, **options}).resolved(job).stages(job)


def batch_of(job, direction):
    return Batch(job.examples[TRAINED.index(direction)], np.arange(6))


def states(job):
    with job.engine.working(), torch.no_grad():
        return {each: Pass(job.engine, batch_of(job, each)).hidden.cpu() for each in TRAINED}


def step_on(job, stage, *order):
    with Trainer.of(job.engine, stage) as trainer:
        for direction in order:
            trainer.step([batch_of(job, direction)], 0, 1.0, 0)


@pytest.mark.parametrize("name", MODULES)
def test_fresh_modules_change_nothing_and_one_directions_leave_the_others_bit_identical(checkpoint, name):
    job = job_for(checkpoint)
    before = states(job)
    stage = next(stages_of(job, name, **({"rerouted": 0} if name == "sparse-layer" else {})))
    assert all(torch.equal(before[each], fresh) for each, fresh in states(job).items())
    step_on(job, stage, EN_DE, EN_DE)
    assert [torch.equal(before[each], after) for each, after in states(job).items()] == [False, True, True]


@pytest.mark.parametrize("name", [*MODULES, "lass", "sde"])
def test_decoding_with_a_cache_agrees_with_the_training_pass(checkpoint, name):
    job = job_for(checkpoint)
    step_on(job, next(stages_of(job, name)), EN_DE, EN_DE)
    decoder, family, found = eager_decoder(job.model), job.model.family, []
    run = decoder._engine.run
    decoder._engine.run = lambda *batch: found.append(run(*batch[:-1], 6)) or found[-1]
    decoder.translate(job.bitexts[0].sources[:1], EN_DE, retry=False)
    made = Examples.of(source=family.encode_sources(job.bitexts[0].sources[:1], EN_DE), target=found[0])
    with job.engine.working(), torch.no_grad():
        forward = Pass(job.engine, Batch(Examples(made.table, EN_DE), np.arange(1)))
        [(_, logits)] = forward.logits()
        logits[:, family.frozen_rows] = -torch.inf
        assert torch.equal(logits.argmax(-1), forward.labels)


@pytest.mark.parametrize("name", [*MODULES, "lass", "sde"])
def test_detached_modules_leave_no_trace(checkpoints, name):
    job = job_for(checkpoints["nllb"])
    before = states(job)
    next(stages_of(job, name))
    for value in job.model.network.attachment.state_dict().values():
        value.copy_(torch.rand(value.shape).round())
    assert not torch.equal(states(job)[EN_DE], before[EN_DE])
    job.model.network.attachment.detach(job.model)
    job.model.require_stock()
    assert torch.equal(states(job)[EN_DE], before[EN_DE]) and job.model.router is None


@pytest.mark.parametrize("most", [2, 8])
def test_a_step_from_random_weights_has_the_directions_side_by_side_in_their_shares(checkpoints, monkeypatch, most):
    monkeypatch.setattr(specific, "MOST_PARTS", most)
    job, weights = replace(job_for(checkpoints["nllb"]), is_fresh=True), Counter()
    terms = next(stages_of(job, "language-aware", joint=True, temperature=0.2)).terms
    for batches in islice(zip(*(term.stream for term in terms), strict=True), 2000):
        step = {batch.examples.direction: term.share / 2000 for term, batch in zip(terms, batches, strict=True)}
        assert len(step) == min(most, len(TRAINED))
        weights.update(step)
    expected = np.array([pool.tokens for pool in job.examples], float) ** 5
    assert [weights[each] for each in TRAINED] == pytest.approx(expected / expected.sum(), abs=0.03)


def test_language_aware_parts_belong_to_the_target(checkpoints):
    job = job_for(checkpoints["nllb"])
    next(stages_of(job, "language-aware"))
    module = job.model.network.attachment
    assert [module.slot_of(each) for each in directions("cs-de,en-de,en-fr,fr-cs")] == [0, 0, 1, None]
    assert sum(each.numel() for each in module.parts[0].parameters()) == 32 * 32 + (3 * 2 + 3 * 3) * 2 * 32


@pytest.mark.parametrize(
    ("options", "count"), [({}, 14), ({"embeddings": False}, 12), ({"layers": "upper"}, 10), ({"layers": "lower"}, 6)]
)
def test_ciat_has_two_adapters_a_layer_and_one_for_each_embedding(checkpoints, options, count):
    job = job_for(checkpoints["nllb"])
    next(stages_of(job, "ciat", **options))
    assert [len(part) for part in job.model.network.attachment.parts] == [count] * 3


def test_joint_training_moves_the_shared_weights_and_a_frozen_base_stays(checkpoints):
    for joint in (False, True):
        job = job_for(checkpoints["nllb"])
        before = job.model.head_weight.clone()
        step_on(job, next(stages_of(job, "serial-adapter", joint=joint)), EN_DE)
        assert torch.equal(before, job.model.head_weight) != joint


def test_sparse_layers_are_shared_in_a_group_and_rerouted_only_in_training(checkpoints):
    job = job_for(checkpoints["nllb"])
    next(stages_of(job, "sparse-layer", groups="de,en"))
    module = job.model.network.attachment
    assert [module.slot_of(each) for each in TRAINED] == [0, 1, 0] and len(module.parts) == 2
    torch.manual_seed(0)
    for trains, share in ((True, 0.1), (False, 0)):  # half of the re-routed fifth land on their own layer
        with torch.set_grad_enabled(trains):
            slots = [module.route(EN_DE) or module.slot for _ in range(2000)]
        assert np.mean(slots) == pytest.approx(share, abs=0.02 * trains)


def test_lass_prunes_the_smallest_tuned_weights_and_then_changes_none_outside_the_mask(checkpoint):
    job = job_for(checkpoint)
    stages, tuned = stages_of(job, "lass", pruned=0.25), []
    matrix = job.model.family.feed_forward(job.model.layers()[0]).output.weight
    base = matrix.clone()
    for direction in TRAINED:
        step_on(job, next(stages), direction)
        tuned.append(matrix.abs())
    stage, masks = next(stages), job.model.network.attachment
    assert torch.equal(matrix, base)
    for direction, sizes in zip(TRAINED, tuned, strict=True):
        masks.route(direction)
        [mask] = [mask for weight, mask in masks.in_use() if weight is matrix]
        assert mask.float().mean() == 0.75 and sizes[mask].min() >= sizes[~mask].max()

    with Trainer.of(job.engine, stage) as trainer:
        for direction in TRAINED * 2:  # Adam then has momentum from the other masks
            masks.route(direction)
            before = [weight.clone() for weight, _ in masks.in_use()]
            trainer.step([batch_of(job, direction)], 0, 1.0, 0)
            for (weight, mask), old in zip(masks.in_use(), before, strict=True):
                assert torch.equal(weight[~mask], old[~mask]) and not torch.equal(weight[mask], old[mask])


def test_lass_merges_masks_for_a_direction_that_it_never_saw(checkpoints):
    job = job_for(checkpoints["nllb"])
    next(stages_of(job, "lass"))
    masks = job.model.network.attachment
    masks.route(Direction.parse("de-fr"))
    assert masks.slots == {"encoder": TRAINED.index(DE_EN), "decoder": TRAINED.index(EN_FR)}
    assert not masks.serves(Direction.parse("cs-fr"))


def test_robt_pairs_the_real_targets_with_the_models_translations_into_any_other_language(checkpoints):
    job, drawn = job_for(checkpoints["nllb"]), Counter()
    batch = Batch(job.examples[1], np.arange(2))
    for seed in range(12):
        torch.manual_seed(seed)
        made = back_translated(job, batch).examples
        drawn[str(made.direction)] += 1
    assert set(drawn) == {"cs-fr", "de-fr", "en-fr"}
    written = eager_decoder(job.model).translate(job.bitexts[1].targets[:2], made.direction.reversed(), retry=False)
    assert (
        made.table
        == Examples.encode(job.model.family, made.direction, written, job.bitexts[1].targets[:2])
        .fitting(job.model.family)
        .table
    )


def test_sde_embeds_whole_words_by_its_equations(checkpoints):
    job = job_for(checkpoints["nllb"])
    next(stages_of(job, "sde", size=5, ngrams=50))
    module, family = job.model.network.attachment, job.model.family
    [ids] = family.encode_sources(["Kisten, Pfützenmann"], DE_EN)
    words = words_at(ids, family)
    assert list(dict.fromkeys(words)) == ["", "▁Kisten", ",", "▁Pfützenmann"] and words.count("▁Pfützenmann") > 1
    assert len(ngrams("▁Mann", 50)) == 5 + 4 + 3 + 2

    torch.nn.init.normal_(module.parts[1].weight)
    module.route(DE_EN)
    own = (module.spelling.weight[list(ngrams("▁Kisten", 50))].sum(0).tanh() @ module.parts[1].weight.T).tanh()
    expected = own + (own @ module.latent.T / math.sqrt(32)).softmax(-1) @ module.latent
    torch.testing.assert_close(job.model.encoder.embed_tokens(torch.tensor([ids]))[0, 1], expected)
    assert torch.equal(job.model.decoder.embed_tokens(torch.tensor(ids)), job.model.head_weight[ids] * math.sqrt(32))


def test_label_smoothing_is_torchs(checkpoint):
    job = job_for(checkpoint)
    with job.engine.working():
        forward = Pass(job.engine, batch_of(job, EN_DE))
        [(_, logits)] = forward.logits()
        expected = torch.nn.functional.cross_entropy(logits, forward.labels, label_smoothing=0.1)
        torch.testing.assert_close(translation(forward) + 0.1 * overconfidence(forward), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("mixes", [False, True])
@pytest.mark.parametrize("temperature", [1, 5, 100])
def test_directions_are_drawn_in_proportion_to_p_to_the_one_over_t(temperature, mixes):
    shapes = [(900, 4), (90, 8), (20, 2)]  # rows, and tokens in each
    pools = [Examples.of(source=[[n]] * rows, target=[[n] * size] * rows) for n, (rows, size) in enumerate(shapes)]
    batches = list(islice(Stream(pools, 8 if not mixes else 40, 0, temperature, mixes), 3000))
    drawn = np.bincount(torch.cat([batch.flat("target") for batch in batches]))
    expected = np.array([rows * size for rows, size in shapes]) ** (1 / temperature)
    assert drawn / drawn.sum() == pytest.approx(expected / expected.sum(), abs=0.025)
    assert any(len(set(batch.flat("source").tolist())) > 1 for batch in batches) == mixes


@given(st.integers(1, 300), st.integers(1, 300), st.floats(1, 100))
def test_the_vocabularys_text_has_its_own_temperature(german, french, temperature):
    bitexts = [Bitext.of(each, ["a"] * size, ["b"] * size) for each, size in ((EN_DE, german), (EN_FR, french))]
    sizes = np.array([german + french, german, french])
    shares = sizes ** (1 / temperature) / (sizes ** (1 / temperature)).sum()
    assert [*map(len, lines_by_language(bitexts, temperature, 0).values())] == pytest.approx(
        shares * sizes.sum(), abs=2
    )


def test_volts_entropy_and_transport():
    pytest.importorskip("ot")
    assert volt.entropy({"a": 1, "abc": 1}) == pytest.approx(math.log(2) / 2)
    assert volt.knee({1: 9.0, 2: 5.0, 3: 2.5, 4: 1.5, 5: 1.0}) == 3  # the mean utility is 2
    counts = volt.occurrences(["▁", "a", "b", "ab", "zz"], ["ab ab a"])
    assert counts == {"▁": 3, "a": 3, "b": 2, "ab": 2}
    uses = volt.transported(counts)
    assert sum(use * len(token) for token, use in uses.items()) == pytest.approx(1, abs=1e-3)  # every character
    assert uses["▁"] == pytest.approx(3 / 8, abs=1e-3)  # which only one token contains


@pytest.mark.parametrize("family", ["nllb", "m2m100", "mbart50", "marian", "madlad"])
def test_a_blend_moves_the_targets_tag_and_nothing_else(checkpoints, family, monkeypatch):
    blended = []
    monkeypatch.setattr(
        "polygraft.api.opening.decoder_of", lambda model, **_: blended.append(model) or eager_decoder(model)
    )
    polygraft.translate(checkpoints[family], [], pair="en-de", blend=("fr", 0.4))
    model = load(checkpoints[family])
    table, german, french = model.encoder.embed_tokens.weight, *(model.family.tag(each.target) for each in TRAINED[:2])
    assert not torch.equal(blended[0].encoder.embed_tokens.weight, table)  # the checkpoint is as it was
    table[german] = 0.6 * table[german] + 0.4 * table[french]
    torch.testing.assert_close(blended[0].decoder.embed_tokens.weight, table)


@pytest.mark.parametrize(
    ("family", "weight", "message"), [("t5", 0.5, "no tag for German"), ("nllb", 2, "from 0 to 1")]
)
def test_an_impossible_blend_is_refused(checkpoints, family, weight, message):
    with pytest.raises(polygraft.InputError, match=message):
        polygraft.translate(checkpoints[family], [], pair="en-de", blend=("fr", weight))


def test_a_trained_model_blends_targets_and_reads_mixed_sources(shared):
    model = shared / "models/captions-nllb-tiny"
    blended = [next(polygraft.translate(model, "A man is reading.", pair="en-de", blend=("fr", w))) for w in (0.1, 0.9)]
    assert "Mann" in blended[0] and "homme" in blended[1]
    [english] = polygraft.translate(model, "Ein Mann spielt avec un chien.", pair="de-en")
    assert {"man", "dog."} <= set(english.split())
