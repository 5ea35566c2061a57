"""What every package may use: errors, settings, paths, limits and file formats."""
