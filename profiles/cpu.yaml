# The papers' methods, scaled down for two cores.
base: _resnet
toy: {base: _tiny, flip: false, shift: 1, epochs: 6}
celeba: {epochs: 1}
clothing pa100k: {prior_bias: true}  # they get only about 300 steps

# At the usual rates, the post-norm heads stall.
lfwa clothing pa100k, ctran: {lr: 0.002, head_lr: 0.001}
clothing pa100k, query2label: {lr: 0.002, head_lr: 0.001}
lfwa, query2label: {head_lr: 0.001, prior_bias: true}

# Tagging trains only the head, on a frozen DINOv2.
voc2007 corel5k nuswide openimages:
  base: _frozen
  backbone: hf:facebook/dinov2-small
  stage: -1
  size: 196
  pool: 2
  width: 128
  head_lr: 0.002
  epochs: 4
  monitor: mAP
  keep: best
corel5k: {size: 168, epochs: 8, vectors: glove, head_lr: 0.01}
nuswide: {epochs: 2}
openimages: {distribution_weight: 0.1, epochs: 1, checks: 10}

# Each tagging method has the better of two rates, by validation mAP.
voc2007, fc warp attention_per_label attention_per_cluster: {head_lr: 0.01}
corel5k, fast0tag cnn_rnn: {head_lr: 0.002}
voc2007, zero-shot: {log_softmax: true}

own: {size: 128, draft: true, shift: 4, lr: 0.004, fewest_steps: 150, epochs: 5, checks: 5, keep: best}
