format_version: 1
description: An LSTM that reads each sentence of an SNLI pair alone.
corpus: snli
words: {frozen: true}
encoder: {name: lstm, size: 150, pooling: last, dropout: 0.1}
task: {name: classify-pairs, hidden: [300], dropout: 0.1}
train:
  batch_size: 128
  epochs: 6
  patience: 2
  learning_rate: 0.003
  averaging: 0.995
search:
  encoder: {size: [100, 150, 200], dropout: {low: 0, high: 0.4}}
  task: {dropout: {low: 0, high: 0.4}}
  train:
    learning_rate: {low: 0.0005, high: 0.01, log: true}
presets:
  concatenation: {task: {parts: [first, second]}}
  max: {encoder: {pooling: max}, train: {epochs: 3}}
  paper: {encoder: {size: 300, pooling: last}, task: {hidden: [1024, 1024]}, train: {learning_rate: 0.001}}
