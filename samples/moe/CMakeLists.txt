add_sample_model(moe)
