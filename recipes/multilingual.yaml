# One Transformer for every direction from and into English (Johnson et al., 2017), at a size for two cores.
#
#   polygraft train --recipe recipes/multilingual.yaml --data pretrain.* --dev dev.* --test test.* --out runs/multilingual
#
# Paths in a recipe are relative to its own folder. docs/train.md has every setting.

data: [pretrain.cs, pretrain.de, pretrain.en, pretrain.fr]  # any format that `adapt` reads
layout: english-centric  # or many-to-one, one-to-many or many-to-many; or list directions under `pair`

vocabulary:
  size: 5000  # or `volt`, to have it chosen
  temperature: 5  # evens out the languages' shares of its text
  separate: false  # true gives each language its own row for a subword

tags: S-ENC-T-DEC  # or T-ENC, T-DEC or S-ENC-T-ENC

network:
  layers: 4  # in the encoder, and in the decoder
  width: 128
  dropout: 0.1

phases:  # run in order, on the same model
  - method: multilingual
    epochs: 5
    batch_tokens: 2048  # of the targets
    temperature: 5  # a direction with the share p of the data is drawn in proportion to p^(1/T)
