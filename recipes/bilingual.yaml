# A model for one direction: what a multilingual one has to beat.
#
#   polygraft train --recipe recipes/bilingual.yaml --data pretrain.en pretrain.de --out runs/bilingual

data: [pretrain.en, pretrain.de]
pair: en-de

vocabulary: {size: 5000}
network: {layers: 4, width: 128}
phases:
  - epochs: 12  # it has a sixth of multilingual.yaml's data, and needs more passes over it
