extends: snli/lstm
description: The long short-term memory-network with deep attention fusion, on SNLI.
encoder: {name: lstmn, size: 64, dropout: 0.1, enhanced: true, pooling: max, prior: 10}
task: {hidden: [200]}
train: {batch_size: 64, epochs: 3}
presets:
  plain: {encoder: {enhanced: false, pooling: mean, prior: 0}, train: {epochs: 5}}
  paper: {encoder: {enhanced: false, pooling: mean, prior: 0, size: 450}, task: {parts: [first, second], hidden: [450]}, train: {learning_rate: 0.001}}
