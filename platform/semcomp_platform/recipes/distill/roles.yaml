format_version: 1
description: A small, fast student that binds words to their roles, and learns negation and voice from dependency parses.
corpus: broad-mixture
tokenizer: basic
words: {name: wordpiece, size: 384}
encoder: role-binding
task: {name: distill-syntax, contrast: 0.3, sharpness: 30, draws: 4, parsed: 0.5}
train:
  batch_size: 128
  max_steps: 5000
  epochs: 20
  evaluate_every: 2500
  checkpoint_every: 500
  patience: null
  learning_rate: 0.007
  word_learning_rate: 0.06
  word_epsilon: 1.0e-14
  schedule: linear
  warmup_steps: 20
  precision: bfloat16
search:
  encoder: {weight: {low: 0.25, high: 0.6}, scaled: [128, 256, 384]}
  task: {sharpness: {low: 15, high: 50, log: true}, links: {low: 0.001, high: 0.03, log: true}}
  train: {learning_rate: {low: 0.002, high: 0.012, log: true}}
presets:
  finish:
    encoder: {weight: 0.34}
    task: {all_antonyms: true, margins: {opposite: 0.15, question: 0.06, claim_question: 0.06}}
    train: {max_steps: 400, learning_rate: 0.002, word_learning_rate: 0.03, seed: 1}
