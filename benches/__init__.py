"""Reproduces the figures of docs/performance.md. Run it as `cargo xtask bench`."""
