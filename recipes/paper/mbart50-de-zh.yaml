# LCCA's Table 1: mBART-50, de-zh. For `polygraft compare --recipe`; docs/compare.md says how to get the data.
#
# BLEU as published by Huang et al. (EMNLP 2023). NOT REPRODUCED: this recipe has only run on a small random model.
#                               xx-en   de-zh   xx-zh average
#   base                        24.72    3.40    5.23   14.98
#   scratch                      0.03   29.99    2.13    1.08
#   finetune                     0.03   33.77    2.52    1.28
#   mixed-ft                    19.33   29.31    6.36   12.85
#   sixt:second_stage=false      0.21   30.33   18.48    9.35
#   sixt                         0.14   30.05   19.40    9.77
#   ewc                         23.01   29.93   19.47   21.24
#   lfr-cm                      23.11   29.91   21.13   22.12
#   lfr-om                      23.03   29.97   20.93   21.98
#   lcca:learner=none           23.47   29.98   20.30   21.89
#   lcca                        24.03   31.17   22.09   23.06

model: facebook/mbart-large-50-many-to-many-mmt
data: [ccmatrix.de, ccmatrix.zh]  # 10 million pairs
pair: de-zh
test: flores  # a folder with FLORES devtest in the languages of languages.txt
seeds: [0, 1, 2]
budget: 1.0  # about what the paper's LCCA loses
options:
  dropout: true
methods:
  - scratch
  - finetune
  - mixed-ft
  - sixt:second_stage=false
  - sixt
  - ewc
  - lfr-cm
  - lfr-om
  - lcca:learner=none
  - lcca
  - lora  # from here, Fig. 3 and Tables 3 and 4
  - prefix
  - adapter
  - lcca:consolidate=false
  - lcca:consolidate=false:contrastive=0
  - lcca:consolidate=false:learner=serial
  - lcca:consolidate=false:learner=serial:contrastive=0
  - lcca:learner=adapter
  - lcca:learner=lora
  - lcca:learner=prefix
sweep:  # Fig. 4
  - lcca:penalty=0.1,1,10,100
  - ewc:penalty=0.1,1,10,100
