# A MobileNetV3 whose BatchNorms and first three stages are frozen, which halves the time.
base: _scaled
settings:
  backbone: mobilenetv3_large_100.ra_in1k
  frozen_layers: [conv_stem, bn1, blocks.0, blocks.1, blocks.2]
  freeze_norm: true
  size: 224
  draft: true
  shift: 16
  grow_from: 0.7
  lr: 0.0006
  head_lr: 0.005
  warmup: 0.1
  prior_bias: true
  epochs: 10
  fewest_steps: 120
  width: 128
  feedforward: 256
  vectors: sentence
lfwa: {crop: 0.55}
clothing: {size: [288, 192]}
