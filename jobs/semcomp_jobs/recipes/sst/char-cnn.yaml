extends: sst/tree-lstm
description: A Tree-LSTM whose words come from Kim's character CNN, beside a table.
words: {name: char-cnn}
presets:
  alone: {words: {table: false}}
  # The large model of Kim et al. (2016).
  paper: {words: {character_size: 15, filters: [50, 100, 150, 200, 200, 200, 200], highways: 2}}
