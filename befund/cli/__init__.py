"""The `befund` command."""
