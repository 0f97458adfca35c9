# LESA's kind of features: a frozen VGG's last convolution, and GloVe vectors.
base: _scaled
settings:
  base: _frozen
  backbone: vgg16.tv_in1k
  stage: -2
  size: 160
  crop: 0.875
  keep_shape: true
  width: 128
  vectors: glove
  head_lr: 0.002
  epochs: 30
  monitor: f1@5
  keep: best
corel5k: {size: [128, 192], crop: 1.0, keep_shape: false, epochs: 20}
voc2007: {epochs: 12, monitor: f1@3}
toy: {base: _tiny, crop: 1.0, epochs: 2}
own: {vectors: sentence}

# Each method has the best of two rates and two weight decays, by validation F1@5.
nuswide, fc fast0tag attention_per_cluster: {head_lr: 0.01}
nuswide, fast0tag attention_per_label cnn_rnn: {weight_decay: 1.0}
# VOC 2007 takes the winners on Corel-5k.
corel5k voc2007, lesa: {weight_decay: 1.0}
corel5k voc2007, fc fast0tag attention_per_label attention_per_cluster wsabie: {head_lr: 0.01}
voc2007, zero-shot: {log_softmax: true}
