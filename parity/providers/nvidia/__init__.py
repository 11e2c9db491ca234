"""What the providers that take an NVIDIA GPU share."""
