# The authors' head and loss for PA-100K.
settings: {loss: weighted, aqn_layers: 2, aqn_norm: true, query_encoder: true}
