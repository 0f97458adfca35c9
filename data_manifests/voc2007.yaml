title: VOC 2007
source: >-
  Download the training/validation data, and if you like the test data, from
  http://host.robots.ox.ac.uk/pascal/VOC/voc2007/ and unpack them.
terms: The photos are from Flickr, and its terms of use apply.
credit: PASCAL VOC 2007, by Everingham et al. (IJCV 2010).
layout:
  - VOCdevkit/VOC2007/JPEGImages/000005.jpg
  - VOCdevkit/VOC2007/Annotations/000005.xml
  - VOCdevkit/VOC2007/ImageSets/Main/aeroplane_trainval.txt
tasks: [tags]
columns: [mAP, CP, CR, CF1, OP, OR, OF1, CP_top3, CR_top3, CF1_top3, OP_top3, OR_top3, OF1_top3]
folds: 4
images: 5011
may_lack: 5
labels: 20
label_names: [
  aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable, dog, horse,
  motorbike, person, pottedplant, sheep, sofa, train, tvmonitor
  ]
known_copies:
  "8aeb6561b1fdcd45": >-
    This copy has 5,008 of the 5,011 trainval images, shrunk to 224 px and re-encoded, and no
    official test split, so 30 % is held out. Its figures cannot be compared with published VOC
    figures.
