format_version: 1
description: starter-match, fine-tuned on a table of pairs of your own with scores from 0 to 1, given as --source.
corpus: graded-pairs
start_from: starter-match
tokenizer: basic
words: {name: wordpiece, size: 384}
encoder: {name: word-match, weight: 0.34}
task: {name: match}
train:
  batch_size: 32
  epochs: 10
  freeze: [words, encoder]
  learning_rate: 0.0005
  warmup_steps: 10
search:
  train: {learning_rate: {low: 0.0001, high: 0.003, log: true}}
presets:
  relevance:
    task: {head: relevance}
  whole:
    train: {freeze: [words], encoder_learning_rate: 0.0002}
