# A small, quick model for your own images, which may learn from a teacher.
base: _mobilenet
method: fc
patches: {side: 32, count: 54}  # your images keep their usual shape, in about this many cells
settings: {checks: 2, fc_attention: 0.2, mlm_layers: 1, mlm_norm: false, precision: fp32}
pa100k: {size: [384, 128]}
voc2007 corel5k nuswide openimages: {size: [192, 288]}
