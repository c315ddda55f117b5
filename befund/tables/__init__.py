"""The tables that users bring, and the ones that they get back."""
