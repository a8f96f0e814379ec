"""A mock model hub on the loopback interface, which serves one directory under any model name."""

import threading
from contextlib import contextmanager
from hashlib import sha1
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


def build_hub_environment(environment, endpoint, cache_directory):
    """Return `environment` with none of the caller's hub or proxy settings, pointed at `endpoint`."""
    filtered_environment = {
        name: value
        for name, value in environment.items()
        if not name.startswith(("HF_", "HUGGINGFACE_", "TRANSFORMERS_")) and not name.upper().endswith("_PROXY")
    }
    return filtered_environment | {"HF_ENDPOINT": endpoint, "HF_HOME": str(cache_directory), "HF_HUB_DISABLE_XET": "1"}


@contextmanager
def run_mock_hub(directory):
    """Serve the files of `directory` during the block, and yield the endpoint URL."""

    class MockHubRequestHandler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(directory / path.rpartition("/")[2])

        def end_headers(self):
            if directory.exists():
                self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", f'"{sha1(self.path.encode()).hexdigest()}"')
            super().end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), MockHubRequestHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
