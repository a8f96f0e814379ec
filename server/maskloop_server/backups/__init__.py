"""Creation and restoration of backup archives."""
