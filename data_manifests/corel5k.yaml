title: Corel-5k
source: >-
  There is no official release of the images. The layout that we read is that of
  https://github.com/parham1998/GCN_Image_Annotation.
terms: Research only. The photos are Corel's.
credit: Corel-5k, by Duygulu, Barnard, de Freitas and Forsyth (ECCV 2002).
layout:
  - images/1000.jpeg
  - train.json and test.json
tasks: [tags]
folds: 1
images: 4999
labels: 260
unseen_names: [
  beach, bear, birds, boats, bridge, buildings, cars, castle, cat, clouds, coral, cow, elk, fish,
  flowers, food, fox, frost, garden, grass, harbor, horses, house, lake, leaf, mountain, ocean,
  plane, plants, railroad, reflection, road, rocks, sand, sign, sky, snow, statue, street, sun,
  sunset, swimmers, temple, tiger, tower, town, train, tree, valley, vehicle, water, whales,
  window, zebra
  ]
label_digest: 53e2d2a796585c24
known_copies:
  "2089820696df8632": >-
    In this copy the images were re-encoded as JPEG at quality 75.
