extends: sst/tree-lstm
description: A Tree-LSTM whose words come from their BPE pieces, beside a table.
words: {name: bpe}
presets:
  alone: {words: {table: false}}
  paper: {words: {pieces: 60000}}
