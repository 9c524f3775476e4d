"""Compares spall-alloc with independent witnesses on real programs. scripts/cross-check runs it."""
