title: CelebA
source: >-
  Download the aligned images, the attribute list and the evaluation partition from
  https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html.
terms: Non-commercial research only. The photos belong to their owners.
credit: Liu et al. (ICCV 2015).
layout:
  - img_align_celeba/000001.jpg
  - list_attr_celeba.txt
  - list_eval_partition.txt
  - identity_CelebA.txt (optional; intervals then group the test images by person)
images: 202599
labels: 40
