"""Train the labeler that ships inside the package."""
