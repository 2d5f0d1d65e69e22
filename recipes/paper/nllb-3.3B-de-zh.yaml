# LCCA's Table 2: NLLB 3.3B, de-zh. For `polygraft compare --recipe`; docs/compare.md says how to get the data.
#
# BLEU as published by Huang et al. (EMNLP 2023). NOT REPRODUCED: this recipe has only run on a small random model.
#            xx-en   de-zh   xx-zh average
#   base     38.43   26.80   26.13   32.28
#   lcca     38.17   31.35   28.93   33.55

model: facebook/nllb-200-3.3B
data: [ccmatrix.de, ccmatrix.zh]  # 10 million pairs
pair: de-zh
test: flores  # a folder with FLORES devtest in the languages of languages.txt
seeds: [0, 1, 2]
budget: 1.0  # about what the paper's LCCA loses
options:
  dropout: true
methods:
  - lcca
