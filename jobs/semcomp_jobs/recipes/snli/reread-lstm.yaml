extends: snli/lstm
description: The re-read LSTM, on SNLI.
encoder: {name: reread-lstm, size: 100, dropout: 0.1}
task: {parts: [second], hidden: []}
train: {batch_size: 64, epochs: 5}
presets:
  paper: {encoder: {size: 300}, train: {learning_rate: 0.001}}
