add_sample_model(llama)
