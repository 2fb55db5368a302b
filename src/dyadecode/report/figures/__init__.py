"""One module of figures per analysis, each with ``figures(result)``."""
