title: PETA
source: >-
  Take the renamed images and PETA.mat, as
  https://github.com/dangweili/pedestrian-attribute-recognition-pytorch describes.
terms: For research only.
credit: Deng et al. (ACM Multimedia 2014), with the partitions of Li et al. (ACPR 2015).
layout: [PETA.mat, images/00001.png]
like: pa100k
columns: [mA, accuracy, precision, recall, f1, f1_per_image]
images: 19000
labels: 35
