"""The model types that commands use by default. The command line imports this, so it is light."""

DEFAULT_PREDICTOR = "fast"
"""The package has room for one atlas, and holds this predictor's."""
