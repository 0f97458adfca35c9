# A tiny network for a few steps. It only shows that the code runs.
base: _tiny
settings: {steps: 30}
toy: {flip: false, steps: 8}
voc2007 corel5k nuswide openimages: {monitor: mAP}
pa100k: {base: _pedestrians}
