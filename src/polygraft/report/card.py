"""The model card. It travels with the weights, so it holds none of the user's sentences, notes or paths."""

import json
import re
from pathlib import Path

from polygraft.core.languages import directions
from polygraft.core.results import Report
from polygraft.report.assessment import assess
from polygraft.report.templating import templates

HUB_NAME = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+")


def render_card(report: Report, snippet: str) -> str:
    """Markdown with the Hugging Face Hub's front matter. `snippet` is Python that uses the model."""
    base = _public_name(report.base)
    return templates.get_template("card.md").render(
        report=report,
        assessment=assess(report),
        metadata=front_matter(report.directions, report.base_licence, base),
        base=base,
        snippet=snippet.strip(),
    )


def front_matter(pairs: list[str], licence: str | None, base: str | None = None) -> dict[str, str]:
    metadata = {
        "library_name": "transformers",
        "pipeline_tag": "translation",
        "language": sorted({language.code for direction in directions(pairs) for language in direction}),
        "license": licence and licence.lower(),
        "base_model": base,
        "tags": ["translation", "polygraft"],
    }
    return {key: json.dumps(value) for key, value in metadata.items() if value}  # JSON is YAML


def _public_name(model: str) -> str | None:
    """`model` if it names a model on the Hub. Like transformers, take it for a folder whenever there is one."""
    return model if HUB_NAME.fullmatch(model) and not Path(model).exists() else None
