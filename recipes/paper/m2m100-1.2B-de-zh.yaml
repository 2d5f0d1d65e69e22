# LCCA's Table 2: M2M-100 1.2B, de-zh. For `polygraft compare --recipe`; docs/compare.md says how to get the data.
#
# BLEU as published by Huang et al. (EMNLP 2023). NOT REPRODUCED: this recipe has only run on a small random model.
#            xx-en   de-zh   xx-zh average
#   base     24.67   28.96   22.64   23.66
#   lcca     24.00   31.88   25.42   24.71

model: facebook/m2m100_1.2B
data: [ccmatrix.de, ccmatrix.zh]  # 10 million pairs
pair: de-zh
test: flores  # a folder with FLORES devtest in the languages of languages.txt
seeds: [0, 1, 2]
budget: 1.0  # about what the paper's LCCA loses
options:
  dropout: true
methods:
  - lcca
