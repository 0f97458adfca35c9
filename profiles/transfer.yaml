# The default for your own images: three heads and a linear probe on a frozen SigLIP.
base: _scaled
patches: {side: 16, count: 121}  # your images keep their usual shape, in about this many patches
settings:
  base: _frozen
  backbone: hf:google/siglip-base-patch16-224
  int8: true
  size: 176
  draft: true
  folds: 3
  middle_layers: 3
  feature_dropout: 0.2
  width: 128
  feedforward: 256
  dropout: 0.1
  mlm_layers: 1
  mlm_norm: false
  reveal_words: 0.75
  prior_bias: true
  lr: 0.002
  weight_decay: 0.1
  epochs: 6
  fewest_steps: 60
  most_steps: 3000
  checks: 1
  vectors: backbone

lfwa: {crop: 0.55}
clothing: {size: [208, 144]}
pa100k: {size: [288, 112]}
voc2007 corel5k nuswide openimages: {size: [144, 208]}

# Labels that consult each other cost the square of their number, so many get a lighter head.
many-labels corel5k nuswide openimages: {width: 64, feedforward: 128, heads: 2, dropout: 0.0, epochs: 3}
many-images celeba: {head_images: 96000}  # as many as 3,000 steps can draw

lesa: {lr: 0.02, weight_decay: 0.0, epochs: 3}
ctran query2label: {lr: 0.001}
