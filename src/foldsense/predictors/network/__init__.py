"""The `accurate` and `fast` predictors: ESM-2 and all other evidence in one network."""
