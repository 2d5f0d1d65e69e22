"""Set the reference-free estimates of forgetting beside the real losses, for the runs that quality.py has scored.

    python benchmarks/calibration.py runs

Captions are matched with the estimate on the bitext's or the base's own text, and other test sets with that on general
text. The last line is the factor by which `SLOPE` in retention/proxy.py would make the two sums equal.
"""

import json
import sys
from pathlib import Path
from statistics import fmean

from polygraft.core.runs import Run


def matched(run, scores):
    """(test set, estimated loss, real loss) for each direction that has both."""
    suffix = scores.name.removeprefix(run.folder.name)
    base = run.folder.with_name(Path(run.report.first_base or run.report.base).name + suffix)
    before = json.loads(base.read_text())
    outcomes = run.report.outcomes_since_first_base or run.report.outcomes
    estimates = {(each.text, each.direction): -each.change for each in outcomes if each.evidence == "agreement"}
    for key, bleu in json.loads(scores.read_text()).items():
        data, direction = key.split()
        texts = ("base-written", "in-domain") if data.startswith("multi30k") else ("general",)
        if found := [estimates[text, direction] for text in texts if (text, direction) in estimates]:
            yield data, found[0], max(0, before[key] - bleu)


if __name__ == "__main__":
    everything = []
    for report in sorted(Path(sys.argv[1]).glob("*/report.json")):
        folder = report.parent
        rows = {row for scores in folder.parent.glob(f"{folder.name}-scores-*") for row in matched(Run(folder), scores)}
        for data in sorted({row[0] for row in rows}):
            estimated, real = (fmean(row[column] for row in rows if row[0] == data) for column in (1, 2))
            print(f"{folder.name:60} {data:16} estimated {estimated:5.2f}  real {real:5.2f}")
            everything.append((estimated, real))
    print(f"real / estimated: {sum(real for _, real in everything) / sum(each for each, _ in everything):.2f}")
