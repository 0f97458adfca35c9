# A ResNet-18 without its last stage, tuned on LFWA's validation split with Label2Label.
base: _scaled
settings:
  backbone: resnet18.a1_in1k
  stage: -2
  frozen_layers: [conv1, bn1]
  size: 80
  shift: 2
  width: 64
  feedforward: 128
  lr: 0.008
  head_lr: 0.003
  weight_decay: 0.1
  epochs: 7
  vectors: sentence
lfwa: {crop: 0.55}  # the face fills the middle of an LFW picture
celeba: {size: [112, 96], crop: 0.9}
clothing: {size: [128, 96]}
pa100k: {base: _pedestrians, size: [128, 64]}
