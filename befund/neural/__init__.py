"""The transformer labeler at run time: token windows in, decoded heads out."""
