# LCCA's Table 2: NLLB 3.3B, zh-de. For `polygraft compare --recipe`; docs/compare.md says how to get the data.
#
# BLEU as published by Huang et al. (EMNLP 2023). NOT REPRODUCED: this recipe has only run on a small random model.
#            xx-en   zh-de   xx-de average
#   base     38.43   19.42   24.57   31.50
#   lcca     38.02   20.03   25.43   31.73

model: facebook/nllb-200-3.3B
data: [ccmatrix.de, ccmatrix.zh]  # 10 million pairs
pair: zh-de
test: flores  # a folder with FLORES devtest in the languages of languages.txt
seeds: [0, 1, 2]
budget: 1.0  # about what the paper's LCCA loses
options:
  dropout: true
methods:
  - lcca
