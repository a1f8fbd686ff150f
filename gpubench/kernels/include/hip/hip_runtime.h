// Both run-time compilers have the runtime built in. This lets a file that includes it compile unchanged.
