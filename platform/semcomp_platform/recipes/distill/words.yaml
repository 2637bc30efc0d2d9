format_version: 1
description: Word pieces whose mean is near a teacher's vector; the start of distill/roles.
corpus: broad-mixture
tokenizer: basic
words: {name: wordpiece, size: 384}
encoder: average
task: {name: distill-syntax, contrast: 0, similarities: 0}
train:
  batch_size: 1024
  epochs: 2
  patience: null
  word_learning_rate: 0.3
  word_epsilon: 1.0e-14
  schedule: linear
search:
  task: {retrieval: [0, 0.01, 0.02, 0.05]}
  train: {word_learning_rate: {low: 0.1, high: 1, log: true}}
presets:
  spans: {task: {retrieval: 0.02}}
