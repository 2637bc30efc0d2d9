format_version: 1
description: Skip-Thought, which learns a sentence's vector by writing its neighbours in a book.
corpus: books
words: {frozen: true, min_count: 5}
encoder: {name: bigru, size: 256, pooling: last}
task: {name: skip-thought, size: 128, longest: 30}
train:
  batch_size: 128
  epochs: 1
  learning_rate: 0.003
  # At the decoders' rate, over a third of the encoder's outputs saturate.
  encoder_learning_rate: 0.0004
  schedule: linear
  clip: 1
  averaging: 0.99
  evaluate_every: 1100
search:
  encoder: {size: [128, 256, 400]}
  train:
    learning_rate: {low: 0.0005, high: 0.01, log: true}
presets:
  plain: {task: {longest: 100}, train: {encoder_learning_rate: null, schedule: constant}}
  one-direction: {encoder: {name: gru, size: 512, pooling: last}}
  combined: {encoder: {name: combined, size: 256, pooling: last}}
  lstm: {encoder: {name: bilstm, size: 256, pooling: last}, task: {cell: lstm}}
  paper:
    vectors: none
    words: {size: 620, frozen: false}
    encoder: {size: 1200}
    task: {size: 2400, vocabulary: 20000, longest: 100}
    train: {learning_rate: 0.0002, encoder_learning_rate: null, schedule: constant, clip: 10, evaluate_every: 10000}
