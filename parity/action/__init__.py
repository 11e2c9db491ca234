"""The Action's launcher. It runs before anything is installed, so all of it imports only the standard library."""
