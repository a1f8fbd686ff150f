"""A history: its order, each case's levels, and their changes gathered into findings."""
