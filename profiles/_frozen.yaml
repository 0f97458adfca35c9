# Nothing in the backbone learns and nothing is augmented, so its features can be cached.
settings: {freeze_backbone: true, frozen_layers: [], flip: false, shift: 0}
