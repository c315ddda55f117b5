"""Choose reports for annotation, and read the annotations back."""
