extends: snli/lstm
description: The match-LSTM, on SNLI.
encoder: {name: match-lstm, size: 100, dropout: 0.1, enhanced: true, pooling: max, prior: 10}
task: {parts: [second], hidden: []}
train: {batch_size: 64, epochs: 3}
presets:
  plain: {encoder: {enhanced: false, pooling: last, prior: 0}, train: {epochs: 5}}
  paper: {encoder: {enhanced: false, pooling: last, prior: 0, size: 300}, train: {batch_size: 30, learning_rate: 0.001}}
