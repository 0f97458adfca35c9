title: MS-COCO 2014
source: >-
  From https://cocodataset.org/#download, unpack the 2014 Train and Val images, and the 2014
  Train/Val annotations.
terms: The annotations are CC BY 4.0. The photos are from Flickr, and its terms of use apply.
credit: MS-COCO, by Lin et al. (ECCV 2014).
layout:
  - annotations/instances_train2014.json
  - annotations/instances_val2014.json
  - train2014/COCO_train2014_000000000009.jpg
  - val2014/COCO_val2014_000000000042.jpg
tasks: [tags]
like: voc2007
columns: [mAP, CP, CR, CF1, OP, OR, OF1, CP_top3, CR_top3, CF1_top3, OP_top3, OR_top3, OF1_top3]
folds: 4
images: 122218
labels: 80
