# A bottleneck after each layer, for each direction (Bapna and Firat, 2019).
#
#   polygraft train --recipe recipes/serial-adapter.yaml --model runs/multilingual --data pretrain.* --out runs/serial-adapter

model: runs/multilingual  # the result of multilingual.yaml
data: [pretrain.cs, pretrain.de, pretrain.en, pretrain.fr]
layout: english-centric
phases:
  - method: serial-adapter
    size: 64  # the inner width
    joint: false  # true trains the shared weights too
    epochs: 1
