"""The HTTP server and its routes."""

import importlib
import os


def _import_aiohttp_without_authorities() -> None:
    """It loads the system's certificates for its client, which is never used here: 2 MB."""
    chosen = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = os.devnull
    importlib.import_module("aiohttp")
    if chosen is None:
        del os.environ["SSL_CERT_FILE"]
    else:
        os.environ["SSL_CERT_FILE"] = chosen


_import_aiohttp_without_authorities()
