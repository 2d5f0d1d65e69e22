"""Small random checkpoints of the real classes, laid out like the published ones. The sentences are model-written."""

import io
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_TAGS

from polygraft.models.quiet import quiet

SENTENCES = {
    "en": [
        "A man rides a red bicycle through the city.",
        "Two dogs are playing in the snow.",
        "The woman reads a book by the window.",
        "Children jump quickly over a puddle, laughing.",
        "Where is the next train station?",
        "We have 12 boxes of frozen apples!",
        "Please translate English to German: French, Czech, Spanish, Romanian, Finnish, Russian, Turkish.",
        "You kept Isaac's old map (1945-2038) of Quebec, Utah, Norway, Oxford, Madrid, Lyon and Bern; 67% is blue.",
    ],
    "de": [
        "Ein Mann fährt mit einem roten Fahrrad durch die Stadt.",
        "Zwei Hunde spielen im Schnee.",
        "Die Frau liest am Fenster ein Buch.",
        "Kinder springen lachend über eine große Pfütze.",
        "Wo ist der nächste Bahnhof?",
        "Wir haben 12 Kisten mit gefrorenen Äpfeln!",
        "Bitte übersetzen Sie diesen schönen Satz.",
        "Vier Jungen tragen eine alte Karte.",
    ],
    "fr": [
        "Un homme traverse la ville sur un vélo rouge.",
        "Deux chiens jouent dans la neige.",
        "La femme lit un livre près de la fenêtre.",
        "Des enfants sautent en riant par-dessus une flaque.",
        "Où est la prochaine gare ?",
        "Nous avons 12 caisses de pommes surgelées !",
        "Traduisez cette belle phrase, s'il vous plaît.",
        "Quatre garçons portent une vieille carte à la main.",
    ],
    "cs": [
        "Muž jede městem na červeném kole.",
        "Dva psi si hrají ve sněhu.",
        "Žena čte u okna knihu.",
        "Děti se smíchem skáčou přes louži.",
        "Kde je nejbližší nádraží?",
        "Máme 12 beden mražených jablek!",
        "Přeložte prosím tuto krásnou větu.",
        "Čtyři chlapci nesou starou mapu domů.",
    ],
}
PIECES = 220
POSITIONS = 256
BART_SHAPE = {
    **{"d_model": 32, "max_position_embeddings": POSITIONS, "scale_embedding": True, "activation_function": "relu"},
    **{f"{stack}_layers": 3 for stack in ("encoder", "decoder")},
    **{f"{stack}_attention_heads": 2 for stack in ("encoder", "decoder")},
    **{f"{stack}_ffn_dim": 48 for stack in ("encoder", "decoder")},
    "init_std": 0.3,  # large, so that mistakes show
}
FAIRSEQ_IDS = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}
T5_SHAPE = {"d_model": 32, "d_kv": 8, "num_heads": 3, "d_ff": 48, "num_layers": 3, "decoder_start_token_id": 0}


def make_checkpoint(family_name: str, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with quiet(), torch.random.fork_rng([]):
        torch.manual_seed(0)
        BUILDERS[family_name](folder).save_pretrained(folder)
    return folder


def _train(file: Path, kind: str, languages: str = "en de fr cs", **options: Any) -> list[str]:
    """Train a SentencePiece model into `file`, and return its pieces."""
    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([line for language in languages.split() for line in SENTENCES[language]]),
        model_writer=written,
        **{"model_type": kind, "vocab_size": PIECES, "hard_vocab_limit": False, "character_coverage": 1.0},
        **{"num_threads": 1, "minloglevel": 2, **options},
    )
    file.write_bytes(written.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=written.getvalue())
    return processor.id_to_piece(list(range(len(processor))))


def _numbered(file: Path, tokens: list[str]) -> str:
    file.write_text(json.dumps({token: index for index, token in enumerate(dict.fromkeys(tokens))}))
    return str(file)


def _nllb(folder: Path, tags: Sequence[str] = ("ces_Latn", "deu_Latn", "eng_Latn", "fra_Latn")) -> Any:
    _train(folder / "sentencepiece.bpe.model", "bpe")
    tokenizer = transformers.NllbTokenizer.from_pretrained(folder, extra_special_tokens=list(tags))
    tokenizer.save_pretrained(folder)
    no_layerdrop = {"encoder_layerdrop": 0.0, "decoder_layerdrop": 0.0}
    config = transformers.M2M100Config(vocab_size=len(tokenizer) + 2, **BART_SHAPE, **FAIRSEQ_IDS, **no_layerdrop)
    return transformers.M2M100ForConditionalGeneration(config)


def _m2m100(folder: Path) -> Any:
    pieces = _train(folder / "sentencepiece.bpe.model", "bpe")
    tokenizer = transformers.M2M100Tokenizer(
        _numbered(folder / "vocab.json", ["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces[3:])]),
        str(folder / "sentencepiece.bpe.model"),
        additional_special_tokens=[f"__{code}__" for code in FAIRSEQ_LANGUAGE_CODES["m2m100"]],
    )
    tokenizer.save_pretrained(folder)
    config = transformers.M2M100Config(vocab_size=tokenizer.vocab_size + 108, **BART_SHAPE, **FAIRSEQ_IDS)
    return _with_beams(transformers.M2M100ForConditionalGeneration(config))


def _mbart50(folder: Path) -> Any:
    _train(folder / "sentencepiece.bpe.model", "unigram")
    tokenizer = transformers.MBart50Tokenizer.from_pretrained(folder, bos_token="<s>")
    tokenizer.save_pretrained(folder)
    config = transformers.MBartConfig(vocab_size=len(tokenizer), **BART_SHAPE, **FAIRSEQ_IDS)
    config.update({"normalize_before": True, "tokenizer_class": "MBart50Tokenizer"})
    return _with_beams(transformers.MBartForConditionalGeneration(config))


def _marian(folder: Path) -> Any:
    source = _train(folder / "source.spm", "unigram")
    target = _train(folder / "target.spm", "unigram", "fr fr cs de en", max_sentencepiece_length=3)
    tokens = ["</s>", "<unk>", ">>ces<<", ">>deu<<", ">>eng<<", ">>fra<<", *source[3:], *target[3:], "<pad>"]
    files = str(folder / "source.spm"), str(folder / "target.spm"), _numbered(folder / "vocab.json", tokens)
    tokenizer = transformers.MarianTokenizer(*files, source_lang="cs+de+en+fr", target_lang="mul")
    tokenizer.save_pretrained(folder)
    pad = tokenizer.pad_token_id
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0, "forced_eos_token_id": 0}
    config = transformers.MarianConfig(vocab_size=pad + 1, **BART_SHAPE | {"activation_function": "swish"}, **ids)
    network = transformers.MarianMTModel(config)
    network.final_logits_bias.normal_(std=0.5)
    network.lm_head.weight.data[pad] = 0
    network.generation_config.update(bad_words_ids=[[pad]], num_beams=4, renormalize_logits=True)
    return network


def _t5_tokenizer(folder: Path) -> Any:
    _train(folder / "spiece.model", "unigram", pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder, extra_ids=4)
    tokenizer.save_pretrained(folder)
    return tokenizer


def _t5(folder: Path) -> Any:
    config = transformers.T5Config(vocab_size=len(_t5_tokenizer(folder)) + 3, **T5_SHAPE)
    return transformers.T5ForConditionalGeneration(config)


def _flan(folder: Path) -> Any:
    return _untied_t5(vocab_size=len(_t5_tokenizer(folder)) + 3)


def _madlad(folder: Path) -> Any:
    tags = [f"<2{language}>" for language in SENTENCES] + ["<2translate>"]
    ids = {"unk_id": 0, "bos_id": 1, "eos_id": 2}
    pieces = _train(folder / "spiece.model", "unigram", user_defined_symbols=tags, **ids)
    backend = transformers.T5Tokenizer.from_pretrained(folder, extra_ids=0, pad_token="<s>").backend_tokenizer
    # As published: the tags are ordinary pieces, and the file itself has the right unknown id.
    layout = json.loads(backend.to_str())
    layout["model"]["unk_id"] = 0
    layout["added_tokens"] = [token for token in layout["added_tokens"] if token["id"] < 3]
    (folder / "tokenizer.json").write_text(json.dumps(layout))
    special = {"pad_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    settings = {"tokenizer_class": "T5Tokenizer", "extra_ids": 0, "additional_special_tokens": [], **special}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return _untied_t5(vocab_size=len(pieces), pad_token_id=1, eos_token_id=2)


def _untied_t5(**settings: Any) -> Any:
    config = transformers.T5Config(feed_forward_proj="gated-gelu", tie_word_embeddings=False, **T5_SHAPE, **settings)
    network = transformers.T5ForConditionalGeneration(config)
    network.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn_like(network.shared.weight))
    network.config.tie_word_embeddings = False
    return network


def _with_beams(network: Any) -> Any:
    network.generation_config.update(max_length=200, num_beams=5, early_stopping=True)
    return network


BUILDERS: dict[str, Callable[[Path], Any]] = {
    "nllb": _nllb,
    "nllb200": lambda folder: _nllb(folder, NLLB_TAGS),
    "m2m100": _m2m100,
    "mbart50": _mbart50,
    "marian": _marian,
    "t5": _t5,
    "flan": _flan,
    "madlad": _madlad,
}
