"""A local model that `vllm serve` runs, in a process that Frugal starts and stops."""
