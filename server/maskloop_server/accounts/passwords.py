"""Password hashing and verification with Argon2."""

import threading
from functools import cache

from pwdlib import PasswordHash

from maskloop.errors import InputError

MIN_PASSWORD_LENGTH = 8
MAX_PASSWORD_LENGTH = 1000

_argon2 = PasswordHash.recommended()
_hashing_semaphore = threading.Semaphore(2)  # Each hash takes 64 MB and a core.


def hash_password(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise InputError(f"A password needs {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters")
    with _hashing_semaphore:
        return _argon2.hash(password)


def verify_password(password: str, password_hash: str | None) -> bool:
    """Return whether `password` matches. It takes as long if `password_hash` is None, to prevent user enumeration."""
    expected_hash = password_hash or _get_dummy_hash()
    with _hashing_semaphore:
        return _argon2.verify(password, expected_hash) and password_hash is not None


@cache
def _get_dummy_hash() -> str:
    return hash_password("of nobody")
