# The authors' recipes. What is not listed has its default, which is theirs for LFWA.
settings:
  backbone: resnet50.ram_in1k
  drop_path: 0.1
  randaugment: 13
  randaugment_ops: faces
  mixup: 0.2
  classifier_dropout: 0.1

pa100k:
  base: _pedestrians
  backbone: resnet50.tv_in1k
  query_norm: true
  clip_norm: 10.0
  drop_path: 0.0
  randaugment: 0
  mixup: 0.0
  freeze_norm: false
  size: [256, 192]
  shift: 10
  mlm_dropout: 0.3
  average_over: images
  clamp: null
  head_lr: 0.1
  schedule: plateau
  weight_decay: 0.0005
  batch_size: 32
  epochs: 25

# LESA's recipe.
voc2007 corel5k nuswide openimages:
  base: _frozen
  backbone: vgg19.tv_in1k
  stage: -2
  size: 224
  crop: 0.875
  keep_shape: true
  drop_path: 0.0
  randaugment: 0
  mixup: 0.0
  optimizer: rmsprop
  lr: 0.001
  weight_decay: 0.0
  schedule: decay
  smoothing: 0.3
  classifier_dropout: 0.0
  batch_size: 32
  checks: 50
voc2007: {steps: 100000, monitor: f1@3}
corel5k nuswide: {steps: 100000, monitor: f1@5}
nuswide, zero-shot: {steps: 200000}
openimages: {distribution_weight: 0.1, epochs: 2, monitor: mAP, patience: 2, vectors: sentence}

toy: {vectors: hashed}
own: {flip: false, vectors: sentence}
zero-shot: {distribution_weight: 0.1}
