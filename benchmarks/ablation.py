"""Run `graft` with one part taken away, or put in, at a time. The options are those of quality.py.

python benchmarks/ablation.py BEDS captions-tiny --tuning --quick --set epochs=1
"""

import math
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

from quality import EXPERIMENTS, arguments, run

from polygraft.methods.code_switching import with_positives
from polygraft.methods.graft import Graft
from polygraft.retention.passages import Passage
from polygraft.retention.rehearsal import Rehearsal
from polygraft.training.examples import Examples
from polygraft.training.losses import contrastive
from polygraft.training.stage import Term

STAGES, STAKE = Graft.stages, Passage.stake


def with_contrastive_loss(method, job):
    pools = [Examples.join(with_positives(job.model.family, bitext, None, job.seed)) for bitext in job.bitexts]
    term = Term(method.stream(job, pools), {"contrastive": (1.0, contrastive)})
    return (replace(stage, terms=[*stage.terms, term]) for stage in STAGES(method, job))


def without(name):
    def nothing(*_):
        return Examples.join([])

    return patch.object(Rehearsal, name, nothing)


VARIANTS = {
    "whole": nullcontext(),
    "no-rehearsal": without("kept"),
    "no-transfer": without("transfer"),
    "no-pivot": patch("polygraft.retention.survey.STRONG", math.inf),
    "no-sampling": patch("polygraft.retention.writer.TOP_K", 1),
    "no-general": patch.object(Passage, "stake", property(lambda self: STAKE.fget(self) * (self.name != "general"))),
    "plain-step-back": patch("polygraft.retention.trimming.trimmed", lambda change, new, old, c: change / (1 + c)),
    "contrastive": patch.object(Graft, "stages", with_contrastive_loss),
}

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    options = parser.parse_args()
    for variant in options.variants:
        for seed in options.seeds:
            with VARIANTS[variant]:
                run(options, EXPERIMENTS[options.experiment], seed, f"{options.experiment}-{variant}")
