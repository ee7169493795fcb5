"""The API's tokens. The config holds only their digests, so it need not be kept secret."""

import hashlib
import secrets


def new_token() -> str:
    return secrets.token_hex(32)


def digest_of_token(token: str) -> str:
    return "sha256:" + hashlib.sha256(token.encode()).hexdigest()
