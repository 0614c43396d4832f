add_sample_model(lstm)
