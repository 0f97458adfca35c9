title: RAP v1
source: Ask its authors for it, as https://github.com/dangweili/RAP describes.
terms: For research only, under their licence agreement.
credit: Li et al. (arXiv 1603.07054, 2016).
layout:
  - RAP_annotation/RAP_annotation.mat
  - RAP_dataset/CAM01_....png
like: pa100k
columns: [mA, accuracy, precision, recall, f1, f1_per_image]
images: 41585
labels: 51
