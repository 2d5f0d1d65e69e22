# CIAT (Zhu et al., 2021): adapters beside the sublayers and on the embeddings, on a frozen base.
#
#   polygraft train --recipe recipes/ciat.yaml --model runs/multilingual --data pretrain.* --out runs/ciat

model: runs/multilingual  # the result of multilingual.yaml
data: [pretrain.cs, pretrain.de, pretrain.en, pretrain.fr]
layout: english-centric
phases:
  - method: ciat
    size: 64  # the inner width
    embeddings: true
    layers: all  # or the upper or the lower half of each stack
    epochs: 1
