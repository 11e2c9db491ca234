"""Running one graph on one provider over a model's samples."""
