"""Everything that talks to GitHub. The only code that sees a token."""
