"""The logging configuration of the server and the workers."""

import logging

from maskloop_server.core.settings import Settings


def configure_logging(settings: Settings) -> None:
    """Log to standard error. `settings.log_level` applies to Maskloop's loggers; libraries log from WARNING up."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for name in ("maskloop", "maskloop_server", "maskloop_workers"):
        logging.getLogger(name).setLevel(settings.log_level.upper())
