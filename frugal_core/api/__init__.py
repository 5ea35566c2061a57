"""The public API, on which the command and the app stand too. `frugal_core/__init__.pyi` lists its names."""
