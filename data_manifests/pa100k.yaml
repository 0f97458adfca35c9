title: PA-100K
source: Follow the PA-100K link at https://github.com/xh-liu/HydraPlus-Net.
terms: CC BY 4.0.
credit: Liu et al. (ICCV 2017).
layout:
  - annotation.mat
  - data/000001.jpg (or release_data/release_data/000001.jpg)
columns: [mA, accuracy, precision, recall, f1, f1_per_image]
images: 100000
labels: 26
label_digest: 6e96b00ac0e6a534
known_copies:
  "19b21a6551cd8a52": >-
    This copy has only images 1 to 2,000, re-encoded, all from the official training split.
