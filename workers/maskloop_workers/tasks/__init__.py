"""One idempotent handler module for each job kind."""
