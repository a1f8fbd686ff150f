"""Kernels that gpubench tracks by path, as users do theirs: only relative imports and the public API."""
