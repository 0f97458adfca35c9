title: NUS-WIDE
source: >-
  Get the image lists, ground truth, tags and images from the NExT centre of the National
  University of Singapore (search for "NUS-WIDE"). Most copies lack some images: use --pilot.
terms: Non-commercial research only. The photos belong to their owners.
credit: NUS-WIDE, by Chua et al. (CIVR 2009).
layout:
  - Concepts81.txt
  - ImageList/{Imagelist,TrainImagelist,TestImagelist}.txt
  - Groundtruth/TrainTestLabels/Labels_<concept>_{Train,Test}.txt
  - NUS_WID_Tags/{TagList1k,AllTags1k}.txt (for zero-shot)
  - Flickr/actor/0001_2124494179.jpg
tasks: [tags]
folds: 1
images: 269648
labels: 81
