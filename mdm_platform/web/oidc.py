"""Sign-in through a company's OpenID Connect provider: the authorization code flow with PKCE, by Authlib."""

import hashlib
import hmac
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from mdm_platform.errors import InputError

SECRET_VARIABLE = "MDM_OIDC_CLIENT_SECRET"
#: As a group, it stands for everyone whom the provider lets through.
_ANYONE = "*"
_PATIENCE_SECONDS = 15
_LONGEST_NAME = 200
_log = logging.getLogger("uvicorn.mdm")


class SignInError(Exception):
    """Its text is for the person who tried."""


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    stewards: tuple[str, ...]
    readers: tuple[str, ...]
    groups_claim: str
    scopes: str

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self | None:
        """None if no `MDM_OIDC_` variable is set."""
        given = {
            name.removeprefix("MDM_OIDC_"): value.strip()
            for name, value in environment.items()
            if name.startswith("MDM_OIDC_") and value.strip()
        }
        if not given:
            return None
        for needed in ("ISSUER", "CLIENT_ID"):
            if needed not in given:
                raise InputError(f"Signing in with OpenID Connect needs MDM_OIDC_{needed}. Your provider shows it.")
        issuer = urlsplit(given["ISSUER"])
        if issuer.scheme != "https" and (issuer.scheme != "http" or issuer.hostname not in ("localhost", "127.0.0.1")):
            raise InputError("MDM_OIDC_ISSUER must be an https:// address, such as https://login.example.com.")
        stewards, readers = (_listed(given.get(role, "")) for role in ("STEWARDS", "READERS"))
        if not stewards and not readers:
            raise InputError("Nobody could sign in. Name their groups in MDM_OIDC_STEWARDS or MDM_OIDC_READERS.")
        if not find_spec("authlib") or not find_spec("httpx2"):
            raise InputError("OpenID Connect needs a library. Install mdm-platform[oidc] from where you installed mdm.")
        secret, claim = given.get("CLIENT_SECRET", ""), given.get("GROUPS_CLAIM", "groups")
        return cls(given["ISSUER"], given["CLIENT_ID"], secret, stewards, readers, claim, given.get("SCOPES", ""))

    @property
    def voucher(self) -> bytes:
        """Changes with the rules for who gets which role, which ends the sessions that were begun under the old."""
        rules = self.issuer, self.client_id, self.stewards, self.readers, self.groups_claim
        return hashlib.sha256(repr(rules).encode()).digest()

    async def address(self, attempt: str, callback: str) -> str:
        """Where to send a browser. `attempt` is a secret that only that browser holds, so any server can go on."""
        with _explained():
            offered = (await self._client.load_server_metadata()).get("scopes_supported") or ()
            scope = self.scopes or "openid profile email" + " groups" * ("groups" in offered)
            secrets = {name: _derived(attempt, name) for name in ("state", "nonce", "code_verifier")}
            return str((await self._client.create_authorization_url(callback, scope=scope, **secrets))["url"])

    async def identify(
        self, attempt: str, callback: str, answer: Mapping[str, str]
    ) -> tuple[str, Literal["reader", "steward"]]:
        """The name and role of whoever came back from the provider with these query parameters."""
        if "code" not in answer:
            raise SignInError("Your company's sign-in did not let you through. Try again, or ask its administrator.")
        state = answer.get("state", "").encode(errors="replace")
        if not attempt or not hmac.compare_digest(state, _derived(attempt, "state").encode()):
            raise SignInError("That sign-in took too long, or began in another browser. Try again.")
        with _explained():
            verifier = _derived(attempt, "code_verifier")
            token = await self._client.fetch_access_token(callback, code=answer["code"], code_verifier=verifier)
            claims = await self._client.parse_id_token(token, _derived(attempt, "nonce"))
            if claims is None:
                raise SignInError("The provider sent no ID token. MDM_OIDC_SCOPES must include openid.")
            # Some providers keep the ID token short, and tell the rest only when asked.
            if self._groups(claims) is None and "userinfo_endpoint" in self._client.server_metadata:
                claims = {**await self._client.userinfo(token={**token, "userinfo": claims}), **claims}
        name, groups = _name(claims), {_ANYONE, *(self._groups(claims) or ())}
        if groups.isdisjoint(self.stewards + self.readers):
            raise SignInError(f"{name} is in no group that may use this server. Ask whoever runs it to add you.")
        return name, "reader" if groups.isdisjoint(self.stewards) else "steward"

    def _groups(self, claims: Mapping[str, Any]) -> list[str] | None:
        """The claim's name may hold dots itself, or lead into an object, as `realm_access.roles` does."""
        found: Any = claims
        for step in [self.groups_claim] if self.groups_claim in claims else self.groups_claim.split("."):
            found = found.get(step) if isinstance(found, Mapping) else None
        return None if found is None else list(map(str, found if isinstance(found, list) else [found]))

    @cached_property
    def _client(self) -> Any:
        from authlib.integrations.starlette_client import OAuth

        return OAuth().register(
            "provider",
            client_id=self.client_id,
            client_secret=self.client_secret or None,
            server_metadata_url=f"{self.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256", "timeout": _PATIENCE_SECONDS},
        )


@contextmanager
def _explained() -> Iterator[None]:
    """The provider's own words may hold codes and names, so the log gets only the kind of failure."""
    from authlib.common.errors import AuthlibBaseError
    from httpx2 import HTTPError

    try:
        yield
    except AuthlibBaseError as error:
        _log.warning("OpenID Connect sign-in was refused (%.60r).", error.error)
        raise SignInError("The provider's answer was not accepted. Try again. The server's log says why.") from None
    except (HTTPError, ValueError, RuntimeError) as error:
        _log.warning("The provider at MDM_OIDC_ISSUER gave no usable answer (%s).", type(error).__name__)
        raise SignInError(
            "Your company's sign-in did not answer. Try again, or tell whoever runs this server."
        ) from None


def _derived(attempt: str, purpose: str) -> str:
    return hmac.new(attempt.encode(errors="replace"), purpose.encode(), "sha256").hexdigest()


def _listed(groups: str) -> tuple[str, ...]:
    return tuple(sorted(filter(None, map(str.strip, groups.split(",")))))


def _name(claims: Mapping[str, Any]) -> str:
    """People share names and can often choose their own, so the log also gets their account."""
    email = claims.get("email") if claims.get("email_verified") is not False else None
    account = email or claims.get("preferred_username") or claims["sub"]
    name = f"{str(claims['name'])[: _LONGEST_NAME // 2]} ({account})" if claims.get("name") else str(account)
    return "".join(filter(str.isprintable, name))[:_LONGEST_NAME]
