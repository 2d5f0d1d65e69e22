"""Python for a model card, which translates with transformers alone."""

from polygraft.core.languages import Direction
from polygraft.models.families import Family

SNIPPET = """\
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

path = "."  # this model's folder, or its name on the hub
tokenizer = AutoTokenizer.from_pretrained(path)
model = AutoModelForSeq2SeqLM.from_pretrained(path)

text = "A sentence in {source}."
opening = tokenizer.convert_tokens_to_ids({opening})
ids = [*opening, *tokenizer.encode(text, add_special_tokens=False), tokenizer.eos_token_id]
{to_copies}output = model.generate(torch.tensor([ids]), max_new_tokens={length}{forced})
{from_copies}print(tokenizer.decode(output[0], skip_special_tokens=True))  # in {target}
"""
TO_COPIES = """\
rows = tokenizer.get_vocab()  # a language has its own copies of subwords, such as '.{suffix}'
ids = [rows.get(token + {suffix!r}, rows[token]) for token in tokenizer.convert_ids_to_tokens(ids)]
"""
FROM_COPIES = """\
output = [[rows.get(token.rpartition("@")[0], rows[token]) for token in tokenizer.convert_ids_to_tokens(output[0])]]
"""


def stock_snippet(family: Family, direction: Direction) -> str:
    tags, suffix = (family.tokens[index] for index in family.prefix(direction)), family.suffix(direction.source)
    return SNIPPET.format(
        source=direction.source.name,
        target=direction.target.name,
        opening=[family.tokens[index] for index in family.encode_sources([""], direction)[0][:-1]],
        forced="".join(f", forced_bos_token_id=tokenizer.convert_tokens_to_ids({tag!r})" for tag in tags),
        length=min(200, family.max_length - 1),
        to_copies=TO_COPIES.format(suffix=suffix) if suffix else "",
        from_copies=FROM_COPIES if suffix else "",
    )
