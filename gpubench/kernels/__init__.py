"""The kernel contract, the loader, and the kernels that ship with gpubench."""
