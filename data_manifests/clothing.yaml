title: Clothing Attributes
source: Download the Clothing Attributes data set from https://purl.stanford.edu/tb980qz1002.
terms: Research only. The photos belong to their owners.
credit: Chen, Gallagher and Girod (ECCV 2012).
layout:
  - images/000001.jpg
  - labels/<attribute>_GT.mat
images: 1856
labels: 23
label_names: [
  black, blue, brown, collar, cyan, gender, gray, green, many_colors, necktie, pattern_floral,
  pattern_graphics, pattern_plaid, pattern_solid, pattern_spot, pattern_stripe, placket, purple,
  red, scarf, skin_exposure, white, yellow
  ]
label_digest: 79d2196be596f51e
known_copies:
  "fc90d72d4625cb73": >-
    In this copy the images were shrunk to 320 px and re-encoded.
