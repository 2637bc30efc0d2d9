extends: sst/bilstm
description: ByteNet's dilated residual blocks, on the Stanford Sentiment Treebank's phrases.
encoder: {name: bytenet, size: 96, dropout: 0.3}
train: {epochs: 6, learning_rate: 0.001}
search:
  encoder: {size: [64, 96, 128], dropout: {low: 0.1, high: 0.6}, pooling: [mean, max, attention]}
  train:
    learning_rate: {low: 0.0003, high: 0.01, log: true}
    word_learning_rate: {low: 0.002, high: 0.2, log: true}
presets:
  # Its encoder for translation. Without a warm-up, Adam's first steps through its 30 blocks raise the loss.
  paper:
    encoder: {size: 1600, dilations: [1, 2, 4, 8, 16], repeats: 6, window: 3}
    train: {learning_rate: 0.0003, warmup_steps: 500}
