"""Graph in, graph out: the conversions that `core.precisions` lists."""
