"""What the tiled and stream-K GEMMs share: their parameters, their launch, and the device code."""
