"""Teach a compact labeler what a large one knows."""
