"""What outlives one drawing of a page: the view and its URL, background jobs, caches."""
