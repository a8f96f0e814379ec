"""The job queue: requests, leases, worker heartbeats and broker notifications."""
