format_version: 1
description: A small pair model that compares two texts word by word, over the states of starter-embed-2.
corpus: pair-mixture
start_from: starter-embed-2
teacher: hf:cross-encoder/stsb-distilroberta-base
tokenizer: basic
words: {name: wordpiece, size: 384}
encoder: {name: word-match, weight: 0.34}
task: {name: match, parser: stanza, shrinkage: 0.2, answers_teacher: cross-encoder/ms-marco-MiniLM-L6-v2}
train:
  batch_size: 96
  epochs: 2
  freeze: [words]
  learning_rate: 0.006
  encoder_learning_rate: 0.001
  schedule: linear
  warmup_steps: 30
  checkpoint_every: 200
  patience: null
  metric: spearman
  precision: bfloat16
search:
  task: {taught: {low: 3, high: 20, log: true}, ranking: {low: 0.2, high: 2, log: true}}
  train: {encoder_learning_rate: {low: 0.0003, high: 0.003, log: true}}
