# LCCA's Table 2: NLLB 1.3B, de-zh. For `polygraft compare --recipe`; docs/compare.md says how to get the data.
#
# BLEU as published by Huang et al. (EMNLP 2023). NOT REPRODUCED: this recipe has only run on a small random model.
#            xx-en   de-zh   xx-zh average
#   base     37.00   26.86   24.87   30.94
#   lcca     36.13   30.99   26.37   31.30

model: facebook/nllb-200-1.3B
data: [ccmatrix.de, ccmatrix.zh]  # 10 million pairs
pair: de-zh
test: flores  # a folder with FLORES devtest in the languages of languages.txt
seeds: [0, 1, 2]
budget: 1.0  # about what the paper's LCCA loses
options:
  dropout: true
methods:
  - lcca
