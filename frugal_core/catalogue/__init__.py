"""The user's data sets, saved runs and studies, with their downloads, uploads and exports."""
