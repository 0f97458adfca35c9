title: Open Images
source: >-
  Download the human-verified image labels, the class lists and the images from
  https://storage.googleapis.com/openimages/web/index.html. The two lists of unseen labels are in
  https://github.com/hbdat/cvpr20_LESA.
terms: Annotations under CC BY 4.0; the photos are listed as CC BY 2.0.
credit: Open Images, by Google (CC BY 4.0).
layout:
  - classes-trainable.txt and class-descriptions.csv
  - unseen_labels.pkl (or .txt) and top_400_unseen.csv (for zero-shot)
  - "{train,validation,test}-annotations-human-imagelabels.csv (or <part>/annotations-human.csv)"
  - "{train,validation,test}/<ImageID>.jpg"
  - test-annotations-bbox.csv (for localisation)
tasks: [tags]
folds: 1
# The releases differ in size. A copy is complete if it has every image that its label files list.
images: 0
labels: 7186
