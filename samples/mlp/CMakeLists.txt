add_sample_model(mlp)
