"""Who may reach the server, under which names, and as whom."""

import hashlib
import ipaddress
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, cast

from mdm_platform.errors import InputError
from mdm_platform.web.oidc import SECRET_VARIABLE, Provider

TOKENS_VARIABLE = "MDM_TOKENS"
#: The processes that the server starts are not given these.
SECRET_VARIABLES = (TOKENS_VARIABLE, SECRET_VARIABLE)
_TOKEN = re.compile(r"([^:]+):(reader|steward):([!-~]{20,})")
_TOKEN_FORM = f"Set {TOKENS_VARIABLE} to NAME:ROLE:SECRET entries separated by commas. ROLE is reader or steward"
#: Where OpenRefine's own pages are served from by default.
_OPENREFINE = ("http://127.0.0.1:3333", "http://localhost:3333")

Role = Literal["reader", "steward"]


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    voucher: bytes = field(default=b"", repr=False)
    """A digest of the token, or of the provider's settings, on whose word they are let in."""
    session: str = ""
    """Tells apart the browsers of people who share a token."""

    @property
    def seat(self) -> str:
        """Who this is to the review queue."""
        return self.session or self.name


class Access:
    """With no tokens and no provider, only this machine can connect, and as the steward who started the server."""

    def __init__(
        self,
        *,
        local_name: str,
        address: str = "127.0.0.1",
        tokens: str = "",
        provider: Provider | None = None,
        hosts: Iterable[str] = (),
        origins: Iterable[str] = (),
    ) -> None:
        self.holders = _parse_tokens(tokens)
        """By the digests of their tokens."""
        self.provider = provider
        self.vouchers = [*self.holders, *([provider.voucher] if provider else [])]
        self._hosts = {host.lower() for host in hosts}
        self._on_network = not _is_loopback(address)
        if self._on_network:
            self._hosts |= {address.lower(), socket.gethostname().lower()}
        if self._hosts and not self.vouchers:
            raise InputError(f"Serving beyond this machine needs tokens, or OpenID Connect. {_TOKEN_FORM}.")
        self.local = None if self.vouchers else Caller(local_name, "steward")
        self.origins = [*_OPENREFINE, *map(_checked_origin, origins)]
        """Other sites whose pages may call the reconciliation service."""

    def serves(self, host: str) -> bool:
        """Whether we answer to a host name. Rebinding DNS to reach us takes a name, so addresses are safe."""
        return _is_loopback(host) or host in self._hosts or (self._on_network and _address(host) is not None)

    def holder_of(self, token: str) -> Caller | None:
        return self.holders.get(_digest(token))


def _digest(secret: str) -> bytes:
    """Secrets are looked up by hash, so that the time a lookup takes says nothing about them."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _parse_tokens(text: str) -> dict[bytes, Caller]:
    callers = {}
    for number, entry in enumerate(filter(None, map(str.strip, text.split(","))), 1):
        token = _TOKEN.fullmatch(entry)
        if not token:
            raise InputError(f"Token {number} is not usable. {_TOKEN_FORM}, and SECRET has 20 characters or more.")
        if _digest(token[3]) in callers:
            raise InputError(f"Token {number} in {TOKENS_VARIABLE} repeats a secret. Give each name its own.")
        callers[_digest(token[3])] = Caller(token[1], cast(Role, token[2]), _digest(token[3]))
    return callers


def _checked_origin(origin: str) -> str:
    if not re.fullmatch(r"https?://[\w.\-\[\]:]+/?", origin, re.ASCII):
        raise InputError(f"'{origin}' is not an origin. Write it like https://refine.example.com:3333.")
    return origin.lower().removesuffix("/")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"
