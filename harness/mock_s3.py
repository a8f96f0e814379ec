"""A mock S3 server on the loopback interface."""

from contextlib import contextmanager

import httpx
from moto.server import ThreadedMotoServer


@contextmanager
def run_mock_s3():
    """Serve a bucket named `maskloop` during the block, and yield the environment variables that point to it."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        endpoint_url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        httpx.put(f"{endpoint_url}/maskloop", trust_env=False).raise_for_status()
        yield {
            "AWS_ENDPOINT_URL": endpoint_url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
        }
    finally:
        server.stop()
