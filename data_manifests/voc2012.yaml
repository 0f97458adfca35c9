title: VOC 2012
source: >-
  Download the training/validation data from http://host.robots.ox.ac.uk/pascal/VOC/voc2012/ and
  unpack it.
terms: The photos are from Flickr, and its terms of use apply.
credit: >-
  PASCAL VOC 2012, by Everingham et al. (IJCV 2015). Its test labels are not public, so these
  figures are on its official validation split.
layout:
  - VOCdevkit/VOC2012/JPEGImages/2008_000008.jpg
  - VOCdevkit/VOC2012/Annotations/2008_000008.xml
  - VOCdevkit/VOC2012/ImageSets/Main/aeroplane_train.txt
tasks: [tags]
like: voc2007
columns: [mAP, CP, CR, CF1, OP, OR, OF1, CP_top3, CR_top3, CF1_top3, OP_top3, OR_top3, OF1_top3]
folds: 4
images: 11540
labels: 20
