title: LFWA
source: >-
  Download "LFWA+" from https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html
  (the original 250x250 LFW images, the attribute file and the split file).
terms: Non-commercial research only. The photos belong to their owners.
credit: Images by Huang et al. (2007); attributes by Liu et al. (ICCV 2015).
layout:
  - lfw/<person>/<person>_0001.jpg
  - lfw_att_40.mat (MATLAB v7.3 or v5) and indices_train_test.mat
  - or, in place of both, train_lfwa.txt and val_lfwa.txt
images: 13143
labels: 40
label_names: [
  5_o_Clock_Shadow, Arched_Eyebrows, Attractive, Bags_Under_Eyes, Bald, Bangs, Big_Lips,
  Big_Nose, Black_Hair, Blond_Hair, Blurry, Brown_Hair, Bushy_Eyebrows, Chubby, Double_Chin,
  Eyeglasses, Goatee, Gray_Hair, Heavy_Makeup, High_Cheekbones, Male, Mouth_Slightly_Open,
  Mustache, Narrow_Eyes, No_Beard, Oval_Face, Pale_Skin, Pointy_Nose, Receding_Hairline,
  Rosy_Cheeks, Sideburns, Smiling, Straight_Hair, Wavy_Hair, Wearing_Earrings, Wearing_Hat,
  Wearing_Lipstick, Wearing_Necklace, Wearing_Necktie, Young
  ]
label_digest: 25c1b2fcd5becb57
known_copies:
  "3cae6b7945e094c2": >-
    In this copy the images were re-encoded as JPEG at quality 75, and the label files rebuilt
    from public conversions.
