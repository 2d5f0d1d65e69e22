# Random online back-translation (Zhang et al., 2020), for the directions that the data lacks.
#
#   polygraft train --recipe recipes/robt.yaml --model runs/multilingual --data pretrain.* --out runs/robt

model: runs/multilingual  # the result of multilingual.yaml
data: [pretrain.cs, pretrain.de, pretrain.en, pretrain.fr]
layout: english-centric
phases:
  - method: robt  # it may follow a language-aware phase, as in the paper
    epochs: 0.25  # it converges quickly, and each step has to decode
