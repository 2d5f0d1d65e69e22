# LCCA's Table 2: M2M-100 1.2B, zh-de. For `polygraft compare --recipe`; docs/compare.md says how to get the data.
#
# BLEU as published by Huang et al. (EMNLP 2023). NOT REPRODUCED: this recipe has only run on a small random model.
#            xx-en   zh-de   xx-de average
#   base     24.67   17.92   18.98   21.83
#   lcca     24.82   18.84   19.76   22.29

model: facebook/m2m100_1.2B
data: [ccmatrix.de, ccmatrix.zh]  # 10 million pairs
pair: zh-de
test: flores  # a folder with FLORES devtest in the languages of languages.txt
seeds: [0, 1, 2]
budget: 1.0  # about what the paper's LCCA loses
options:
  dropout: true
methods:
  - lcca
