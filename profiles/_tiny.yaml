# Three convolutions from scratch, for the synthetic data. It downloads nothing.
base: _scaled
settings:
  backbone: tiny
  pretrained: false
  stage: -1
  frozen_layers: []
  size: 48
  width: 32
  feedforward: 64
  heads: 2
  lr: 0.01
  head_lr: 0.01
  vectors: hashed
