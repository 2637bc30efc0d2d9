extends: snli/lstm
description: The re-read LSTM, on SNLI.
encoder: {name: reread-lstm, size: 100, dropout: 0.1, enhanced: true, pooling: max, prior: 10}
task: {parts: [second], hidden: [100]}
train: {batch_size: 64, epochs: 3, learning_rate: 0.002, clip: 1}
presets:
  plain: {encoder: {enhanced: false, pooling: mean, prior: 0}, train: {epochs: 8}}
  paper: {encoder: {enhanced: false, pooling: mean, prior: 0, size: 300}, task: {hidden: []}, train: {learning_rate: 0.001}}
