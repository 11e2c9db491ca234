"""Looking for an input on which a cell that passed its samples fails. docs/search.md describes the method."""
