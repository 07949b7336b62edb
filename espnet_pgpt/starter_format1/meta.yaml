files:
  model_file: model.pth
yaml_files:
  train_config: config.yaml
