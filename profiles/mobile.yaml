# The backbone and the schedule of `small`, under the papers' own heads.
base: _mobilenet
settings:
  head_lr: 0.001  # the best on validation, unless another is listed below
  # Label2Label has a BatchNorm on its logits, so a fair comparison gives one to every other head.
  aqn_norm: true
  fc_norm: true
  logit_norm: true
pa100k: {base: _pedestrians, size: [256, 128], monitor: mA}
toy: {base: _tiny, flip: false, shift: 1, epochs: 2, fewest_steps: 0}
clothing, fc: {head_lr: 0.005}
pa100k, aqn label2label: {head_lr: 0.005}
pa100k, fc: {head_lr: 0.0002}
