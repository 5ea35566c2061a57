"""The scheduler that feeds a model, and the store of everything paid for."""
