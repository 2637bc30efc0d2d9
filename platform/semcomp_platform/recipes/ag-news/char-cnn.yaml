format_version: 1
description: Zhang's convolutional network, which finds a news item's topic from its characters alone.
corpus: ag-news
vectors: none
words: none
encoder: {name: characters, length: 258, features: 96, size: 256, dropout: 0.1, pooling: layers}
task: {name: classify, dropout: 0.1}
train: {batch_size: 32, epochs: 6, patience: null, learning_rate: 0.002, schedule: linear, averaging: 0.99}
search:
  encoder: {features: [64, 96, 128], pooling: [flat, max, layers]}
  train:
    learning_rate: {low: 0.0003, high: 0.003, log: true}
presets:
  plain: {encoder: {pooling: flat}, train: {epochs: 14, learning_rate: 0.001, schedule: constant}}
  # The paper's small network.
  paper:
    encoder: {length: 1014, features: 256, size: 1024, dropout: 0.5, pooling: flat}
    task: {dropout: 0.5}
    train: {batch_size: 128, epochs: 14, learning_rate: 0.001, schedule: constant}
