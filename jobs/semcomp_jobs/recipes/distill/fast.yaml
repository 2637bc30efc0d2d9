format_version: 1
description: A small, fast student of a sentence-transformers model, which also learns negation and word order.
corpus: sentences
tokenizer: basic
words: {name: wordpiece, size: 256}
encoder: {name: gated-conv, size: 96, dilations: [1, 2]}
task: {name: distill}
train:
  batch_size: 256
  epochs: 6
  patience: null
  learning_rate: 0.003
  word_learning_rate: 0.05
  averaging: 0.995
  precision: bfloat16
