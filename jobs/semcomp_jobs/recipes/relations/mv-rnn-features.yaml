extends: relations/mv-rnn
description: The matrix-vector network for relations, with parts of speech, WordNet and named entities.
task: {name: relation-features, dropout: 0.4}
