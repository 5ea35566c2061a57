"""The model of the whole curve of rates that the `bayes` strategy is built on. docs/bayes.md derives it."""
