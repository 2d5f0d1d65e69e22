# LCCA's Table 2: NLLB 1.3B, zh-de. For `polygraft compare --recipe`; docs/compare.md says how to get the data.
#
# BLEU as published by Huang et al. (EMNLP 2023). NOT REPRODUCED: this recipe has only run on a small random model.
#            xx-en   zh-de   xx-de average
#   base     37.00   17.97   22.82   29.91
#   lcca     35.98   18.97   24.27   30.13

model: facebook/nllb-200-1.3B
data: [ccmatrix.de, ccmatrix.zh]  # 10 million pairs
pair: zh-de
test: flores  # a folder with FLORES devtest in the languages of languages.txt
seeds: [0, 1, 2]
budget: 1.0  # about what the paper's LCCA loses
options:
  dropout: true
methods:
  - lcca
