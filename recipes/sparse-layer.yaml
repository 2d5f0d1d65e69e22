# M2M-100's language-specific layer at the end of the decoder (Fan et al., 2021).
#
#   polygraft train --recipe recipes/sparse-layer.yaml --model runs/multilingual --data pretrain.* --out runs/sparse-layer

model: runs/multilingual  # the result of multilingual.yaml
data: [pretrain.cs, pretrain.de, pretrain.en, pretrain.fr]
layout: english-centric
phases:
  - method: sparse-layer
    groups: []  # targets that share a layer, as ["de,nl", "fr,es"]; any other has its own
    rerouted: 0.2  # the share of batches that go to a random layer
    joint: true
    epochs: 1
