# Soft Decoupled Encoding (Wang et al., 2019): source words are embedded from their character n-grams.
#
#   polygraft train --recipe recipes/sde.yaml --data pretrain.* --out runs/sde

data: [pretrain.cs, pretrain.de, pretrain.en, pretrain.fr]
layout: english-centric

vocabulary: {size: 5000}  # of the targets
network: {layers: 4, width: 128}
phases:
  - method: sde
    ngrams: 8000  # rows that the n-grams are hashed into
    size: 1000  # latent meanings, shared by all languages
    epochs: 5
    batch_tokens: 2048
