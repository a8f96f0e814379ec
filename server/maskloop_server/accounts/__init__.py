"""Users, credentials, account tokens, roles and project members."""
