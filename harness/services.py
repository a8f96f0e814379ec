"""Temporary Postgres and Redis servers on the loopback interface, which can be killed and restarted."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import psutil
import psycopg
import pytest
import redis

from harness.polling import wait_until


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def list_process_tree(process):
    """Return `process` and all its descendants, or an empty list if it has exited."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def _find_executable(name):
    # Debian installs the Postgres executables outside PATH.
    directories = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    return shutil.which(name, path=os.pathsep.join(directories)) or pytest.fail(
        f"{name} is not installed; run `make test`"
    )


class _TemporaryService:
    process: Any

    def __enter__(self):
        self.port, self.directory = find_free_port(), tempfile.mkdtemp()
        self._initialize_directory()
        self.start()
        return self

    def __exit__(self, *exception_info):
        self.kill()
        shutil.rmtree(self.directory)

    def _initialize_directory(self):
        pass

    def kill(self) -> None:
        if self.process.poll() is None:
            # Suspend it first, so that it forks no child that the loop would miss.
            psutil.Process(self.process.pid).suspend()
            for process in list_process_tree(self.process):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()


class PostgresServer(_TemporaryService):
    """A Postgres server with the command-line `options`. The default disables fsync, which only a power loss needs."""

    def __init__(self, *options):
        self._options = options or ["-F"]
        self._database_counter = count()
        self._user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.

    def _initialize_directory(self):
        if self._user:
            shutil.chown(self.directory, self._user)
        options = ["--auth=trust", "--username=maskloop", "--encoding=UTF8", "--no-locale", "--no-sync"]
        assert self._start_program("initdb", *options).wait() == 0

    def _start_program(self, name, *arguments):
        output_options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(
            [_find_executable(name), "-D", "data", *arguments], cwd=self.directory, user=self._user, **output_options
        )

    def _connect(self):
        return psycopg.connect(self._build_url("postgres"), autocommit=True)

    def _build_url(self, name):
        return f"postgresql://maskloop@127.0.0.1:{self.port}/{name}"

    def start(self) -> None:
        self.process = None

        def is_accepting_connections():
            # Postgres refuses to start until the children of a killed instance have exited.
            if self.process is None or self.process.poll() is not None:
                self.process = self._start_program(
                    "postgres", "-p", str(self.port), "-h", "127.0.0.1", "-k", "", *self._options
                )
            with self._connect():
                return True

        wait_until(is_accepting_connections, ignored_exceptions=psycopg.OperationalError)

    def create_database(self):
        """Create an empty database, and return its URL."""
        name = f"test{next(self._database_counter)}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._build_url(name)

    def __exit__(self, *exception_info):
        self.process.send_signal(signal.SIGQUIT)  # Unlike SIGKILL, SIGQUIT lets it release its shared memory.
        self.process.wait()
        super().__exit__(*exception_info)


class RedisServer(_TemporaryService):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self) -> None:
        command = [_find_executable("redis-server"), "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.directory, stdout=subprocess.DEVNULL)
        wait_until(redis.Redis("127.0.0.1", self.port).ping, ignored_exceptions=redis.ConnectionError)
