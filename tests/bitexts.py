"""Small bitexts made of the tiny checkpoints' own words."""

import random
from pathlib import Path

from tiny import SENTENCES

QUICK = {"steps": 6, "batch_tokens": 200}


def sentences(language, count, seed=0):
    words = sorted({word.strip(".,!?") for sentence in SENTENCES[language][:6] for word in sentence.split()} - {""})
    rng = random.Random(f"{language}{seed}")
    return [" ".join(rng.sample(words, 6)) for _ in range(count)]


def write_bitext(folder: Path, name="train", languages=("de", "fr"), count=40, seed=0):
    paths = [folder / f"{name}.{language}" for language in languages]
    for path, language in zip(paths, languages, strict=True):
        path.write_text("".join(f"{line}\n" for line in sentences(language, count, seed)), encoding="utf-8")
    return paths
