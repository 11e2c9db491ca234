"""Processes for the user's code and the native runtimes, which can crash, hang or exhaust memory."""
