"""A Bayesian model of the whole curve of rates, which the `bayes` strategy is built on."""
