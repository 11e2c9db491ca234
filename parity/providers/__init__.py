"""The runtimes, each behind the interface in `base`. `core.providers` lists them."""
