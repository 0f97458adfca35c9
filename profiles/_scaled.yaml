# What our scaled-down recipes share. A file that starts with _ is only a base for others.
settings:
  freeze_norm: false
  optimizer: adamw
  weight_decay: 0.05
  warmup: 0.05
  norm_lr: 0.03  # at the head's rate, a BatchNorm on the logits barely moves in a short schedule
  batch_size: 32
  keep: last
  dropout: 0.0
  token_std: 0.3
own: {flip: false}  # a user's labels may tell left from right
zero-shot: {distribution_weight: 0.1}  # as in LESA's code
