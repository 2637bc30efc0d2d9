extends: snli/lstm
description: Conditional LSTMs with word-by-word attention, on SNLI.
encoder: {name: lstm-attention, size: 100, dropout: 0.1, enhanced: true, pooling: max, prior: 10}
task: {parts: [second], hidden: [100]}
train: {batch_size: 64, epochs: 3, learning_rate: 0.002, clip: 1}
presets:
  plain: {encoder: {enhanced: false, pooling: last, prior: 0}, train: {epochs: 10}}
  paper: {encoder: {enhanced: false, pooling: last, prior: 0, size: 100}, task: {hidden: []}, train: {batch_size: 32, learning_rate: 0.001}}
