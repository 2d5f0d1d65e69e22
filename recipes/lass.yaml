# LaSS (Lin et al., 2021): each direction uses a sub-network of the same weights.
#
#   polygraft train --recipe recipes/lass.yaml --model runs/multilingual --data pretrain.* --out runs/lass

model: runs/multilingual  # the result of multilingual.yaml
data: [pretrain.cs, pretrain.de, pretrain.en, pretrain.fr]
layout: english-centric
phases:
  - method: lass
    search: 0.5  # steps of fine-tuning that find the masks, for each step of the joint training
    pruned: 0.3  # the share of each matrix that a direction does without
    epochs: 1
