add_sample_model(ssm)
