"""Job claiming, leases, priorities and heartbeats, with no module-level import of torch or the models."""
