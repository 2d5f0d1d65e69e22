# A layer norm and a map of the encoder's output for each target language (Zhang et al., 2020).
#
#   polygraft train --recipe recipes/language-aware.yaml --model runs/multilingual --data pretrain.* --out runs/language-aware

model: runs/multilingual  # the result of multilingual.yaml
data: [pretrain.cs, pretrain.de, pretrain.en, pretrain.fr]
layout: english-centric
phases:
  - method: language-aware
    norms: true  # LALN
    transform: true  # LALT
    joint: true  # the shared weights train too; then this may also be the first phase of a new model
    epochs: 1
