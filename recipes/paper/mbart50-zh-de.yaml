# LCCA's Table 1: mBART-50, zh-de. For `polygraft compare --recipe`; docs/compare.md says how to get the data.
#
# BLEU as published by Huang et al. (EMNLP 2023). NOT REPRODUCED: this recipe has only run on a small random model.
#                               xx-en   zh-de   xx-de average
#   base                        24.72    6.92    8.46   16.59
#   scratch                      1.07   15.17    1.12    1.10
#   finetune                     0.12   20.29    0.49    0.31
#   mixed-ft                    20.21   15.31    4.37   12.29
#   sixt:second_stage=false      0.98   17.22   10.92    5.95
#   sixt                         0.72   16.85   12.04    6.38
#   ewc                         23.19   15.54   13.97   18.58
#   lfr-cm                      23.13   16.74   14.97   19.05
#   lfr-om                      23.32   16.13   14.74   19.03
#   lcca:learner=none           22.97   15.23   13.74   18.36
#   lcca                        24.81   18.99   18.13   21.47

model: facebook/mbart-large-50-many-to-many-mmt
data: [ccmatrix.de, ccmatrix.zh]  # 10 million pairs
pair: zh-de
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
