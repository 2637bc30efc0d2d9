extends: snli/lstm
description: The neural tree indexer, which matches all the nodes of two balanced trees, on SNLI.
encoder: {name: nti, size: 64, dropout: 0.1, enhanced: true, pooling: max, normalize: true}
task: {hidden: [200]}
train: {batch_size: 64, epochs: 4}
presets:
  swept: {encoder: {size: 150, dropout: 0.0608}, task: {dropout: 0.311}, train: {learning_rate: 0.000523}}
  plain: {encoder: {enhanced: false, pooling: last, normalize: false}, train: {epochs: 6}}
  paper: {encoder: {enhanced: false, pooling: last, normalize: false, size: 300}, task: {parts: [first, second], hidden: [300]}, train: {learning_rate: 0.001}}
