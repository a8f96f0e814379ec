"""A script that prints the OpenAPI document, from which the UI's types are generated."""

import json

from maskloop_server.api.app import create_app

if __name__ == "__main__":
    print(json.dumps(create_app(None).openapi()))
