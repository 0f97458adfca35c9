title: PA-100K
source: Follow the PA-100K link at https://github.com/xh-liu/HydraPlus-Net.
terms: CC BY 4.0.
credit: Liu et al. (ICCV 2017).
layout:
  - annotation.mat
  - data/000001.jpg (or release_data/release_data/000001.jpg)
images: 100000
labels: 26
label_digest: 6e96b00ac0e6a534
