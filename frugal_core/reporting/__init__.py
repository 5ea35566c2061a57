"""Results in; figures, tables, sentences of explanation and HTML out."""
