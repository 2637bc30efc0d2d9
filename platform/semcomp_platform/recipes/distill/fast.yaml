format_version: 1
description: A small, fast student of a sentence-transformers model, which also learns negation and word order.
corpus: sentences
tokenizer: basic
words: {name: wordpiece, size: 256}
encoder: {name: gated-conv, size: 128, dilations: [1, 2]}
task: {name: distill, contrast: 0.3}
train:
  batch_size: 256
  epochs: 4
  patience: null
  learning_rate: 0.003
  word_learning_rate: 0.06
  averaging: 0.995
  precision: bfloat16
search:
  encoder: {size: [96, 128, 160]}
  task: {sharpness: {low: 10, high: 50, log: true}, draws: [1, 2, 3]}
  train:
    learning_rate: {low: 0.001, high: 0.01, log: true}
    word_learning_rate: {low: 0.02, high: 0.2, log: true}
presets:
  plain: {task: {contrast: 0}}
  multilingual:
    description: A small, fast student of a multilingual model, for the language of your own text, given as --source.
    teacher: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    tokenizer: runs
    encoder: average
    task: {contrast: 0, distill_pieces: true}
    train: {word_learning_rate: 0.05, precision: float32}
