format_version: 1
description: A binary Tree-LSTM that grades every phrase of the Stanford Sentiment Treebank.
corpus: sst
encoder: {name: tree-lstm, size: 150, dropout: 0.4}
task: {name: classify, dropout: 0.3}
train:
  batch_size: 32
  epochs: 12
  patience: null
  optimizer: adagrad
  learning_rate: 0.05
  word_learning_rate: 0.015
  weight_decay: 1.0e-5
  averaging: 0.995
search:
  encoder: {size: [100, 150, 200], dropout: {low: 0.1, high: 0.6}}
  train:
    learning_rate: {low: 0.01, high: 0.2, log: true}
    word_learning_rate: {low: 0.002, high: 0.1, log: true}
presets:
  contextual:
    teacher: hf:FacebookAI/roberta-base
    vectors: none
    words: {name: contextual, layers: [7, 8, 9, 10]}
    train: {epochs: 6}
  paper: {encoder: {size: 150}, train: {batch_size: 25}}
