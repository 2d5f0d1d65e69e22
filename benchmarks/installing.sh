#!/usr/bin/env bash
# Install outside the checkout with no extras, from a built wheel or from a git URL, and use what was installed.
#
#     benchmarks/installing.sh wheel|git
#
# It runs the demo, tries every other command, and translates by the model card's snippet with transformers alone.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT
unset PYTHONPATH
export POLYGRAFT_CACHE=$PWD/cache

python3 -m venv environment
source environment/bin/activate
pip install --quiet torch==2.13.0 transformers
python3 -m venv stock --without-pip
cp -al environment/lib/. stock/lib/  # all that transformers needs, and nothing else

if [ "$1" = wheel ]; then
    pip wheel --quiet --no-deps --wheel-dir wheels "$checkout"
    pip install --quiet wheels/*.whl
else
    pip install --quiet "git+file://$checkout"
fi

polygraft demo --out run --quiet || [ $? = 3 ]
sed -n '/^```python/,/^```$/{/```/!p}' run/model/README.md |
    sed 's/A sentence in German./Die Bestellung wurde bezahlt./' > snippet.py
(cd run/model && ../../stock/bin/python -c 'import importlib.util as u; assert not u.find_spec("polygraft")' &&
    ../../stock/bin/python ../../snippet.py)

try() {
    if polygraft "$@" --quiet > output 2>&1; then echo "$1: works"; else echo "$1: $(grep "extra" output)"; grep -q "extra" output; fi
}
pairs=run/memory/lesson-0-validation.jsonl
head -9 run/report.json | tee text.de > text.fr
echo "{pair: de-fr, network: {layers: 1, width: 32}, phases: [{steps: 2}]}" > small.yaml
echo "{pair: de-fr, vocabulary: {size: volt}}" > volt.yaml
try corpus $pairs --pair de-fr
try train --recipe small.yaml --data $pairs --out small
try train --recipe volt.yaml --data $pairs --out volt
try translate --model run --pair de-fr text.de
try evaluate --model run --data $pairs --sample 10
try export run --to ctranslate2 --out exported
try mine text.de text.fr --out mined.jsonl
try compare --model small --data $pairs --test $pairs --pair de-fr --methods finetune --out compared
