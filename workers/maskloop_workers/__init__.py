"""Worker processes and the job handlers that connect the server's services to the models."""
