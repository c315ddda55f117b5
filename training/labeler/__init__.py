"""Train a transformer labeler on reports."""
