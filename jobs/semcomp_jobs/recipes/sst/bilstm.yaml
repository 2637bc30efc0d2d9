format_version: 1
description: A bidirectional LSTM that reads the Stanford Sentiment Treebank's phrases as plain text.
corpus: sst
encoder: {name: bilstm, size: 150, dropout: 0.3}
task: {name: classify, dropout: 0.3, phrases: 0.15}
train:
  batch_size: 32
  epochs: 8
  learning_rate: 0.002
  word_learning_rate: 0.02
  averaging: 0.995
