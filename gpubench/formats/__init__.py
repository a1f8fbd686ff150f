"""Other tools' files, one module per format."""
