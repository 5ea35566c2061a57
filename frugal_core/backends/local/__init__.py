"""The local engine, on torch and transformers."""
