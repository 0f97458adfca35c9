# Our strongest model for faces that two cores can train: the winner of report 10's search on LFWA.
base: _resnet
settings:
  size: 112
  shift: 3
  grow_from: 0.6
  epochs: 18
  mixup: 0.5
  keep: average
  mirror: true
  refit: true  # once the recipe is fixed, it needs no validation
  # Label2Label has a BatchNorm on its logits, so a fair comparison gives one to every other head.
  aqn_norm: true
  fc_norm: true
  logit_norm: true
celeba: {size: [112, 96]}
clothing: {size: [128, 96]}
pa100k: {size: [128, 64]}
toy: {base: _tiny, flip: false, mirror: false, shift: 1, epochs: 12}

ctran query2label: {lr: 0.002, head_lr: 0.001}  # at higher rates, post-norm heads can stall
# On LFWA, each has the best of three pairs of rates by validation error.
lfwa, ctran: {lr: 0.008, head_lr: 0.003}
lfwa, query2label: {lr: 0.008, head_lr: 0.001}

own:
  mirror: false  # a user's labels may tell left from right
  size: 128
  draft: true
  fewest_steps: 150
  refit: false  # a user who marks rows as `val` expects them to be held out
  # The baselines get a BatchNorm only to match Label2Label in the papers' tables.
  fc_norm: false
  logit_norm: false
