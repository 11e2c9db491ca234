"""The order of the steps: for a whole run in `matrix`, for one model in `model_check`, for one cell in `cell`."""
