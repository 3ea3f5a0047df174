"""Websites, reduced to the part that belongs to one owner."""

import re
from contextlib import suppress
from functools import cache

from publicsuffixlist import PublicSuffixList

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import UNREADABLE, Cleaned, Recognition, Shortcut, Standardizer
from mdm_platform.standardizers.expressions import among, extract
from mdm_platform.standardizers.folding import fold, phrase
from mdm_platform.standardizers.vocabulary import terms

_SHARED_HOSTS = terms("internet", "shared_hosts")
_PATH_PREFIXES = terms("internet", "path_prefixes")
_SUBDOMAIN_HOSTS = terms("internet", "subdomain_hosts")
_NO_SITE = terms("internet", "placeholder_sites")
_NO_ADDRESS = placeholders.IN_DETAILS | {"http", "https", "www", "http www", "https www", "no website"}
_RESERVED_ENDINGS = (".example", ".test")
_ADDRESS = re.compile(r"(?<![\w.@-])((?:[\w-]{1,63}\.){1,10}[\w-]{2,63})(?![\w.-]*@)(?::[0-9]+)?(/[^\s,;|#]*)?")


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()


def clean_website(value: str, _: str) -> Cleaned:
    if phrase(value) in _NO_ADDRESS:
        return None
    if not (address := _ADDRESS.search(value.lower())):
        return UNREADABLE
    host = address[1]
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    host = fold(host).removeprefix("www.")
    domain = host if host.replace(".", "").isdigit() else _suffixes().privatesuffix(host) or host
    if domain in _NO_SITE and host == domain and not address[2]:
        return None
    if domain in _SUBDOMAIN_HOSTS | _NO_SITE:
        domain = ".".join(host.split(".")[-3:])
    elif domain in _SHARED_HOSTS and (page := _page(address[2] or "")):
        domain = f"{domain}/{page}"
    known = _suffixes().publicsuffix(host, accept_unknown=False) or host.endswith(_RESERVED_ENDINGS)
    return {"clean": domain, "valid": bool(known)}


def _page(path: str) -> str | None:
    path, _, query = fold(path).partition("?")
    page = next((segment.lstrip("@") for segment in path.split("/") if segment and segment not in _PATH_PREFIXES), None)
    # facebook.com/profile.php?id=7 names its owner only in the query.
    return f"{page or ''}?{query.partition('&')[0]}" if query and (not page or page.endswith(".php")) else page


def _shortcut(_: str) -> Shortcut:
    return Shortcut(
        shape=r"(?:https?://)?(?:www\.)?[A-Za-z0-9-]{1,63}\.(?:com|org|net|io|de|nl|co\.uk)(?:/[A-Za-z0-9/._-]*)?",
        steps=({"clean": extract("lower(value)", r"^(?:https?://)?(?:www\.)?([^/]+)")},),
        unless=among("clean", _SHARED_HOSTS | _NO_SITE) + " or clean not like '%.%' or clean = 'co.uk'",
    )


_HOST = re.compile(r"(?i)(?:^|[/\s.])[\w-]+\.[a-z]{2,}(?:$|[/\s:?,;])")
_LINK = re.compile(r"(?i)(?:https?://|www\.)\S+|[a-z0-9.-]+\.(?:com|org|net|io|edu|gov|co\.[a-z]{2})(?:/\S*)?")

# The host in lower case without www, and then any path.
_FORMAT = r"""case when {valid} and regexp_matches(trim({value}), '[\s,;|]') then {clean} when {valid}
    then regexp_extract(lower(trim({value})), '^(?:[a-z]+://)?(?:www[.])?([^/]*)', 1)
        || rtrim(regexp_extract(trim({value}), '^(?:[A-Za-z]+://)?[^/]*(.*)', 1), '/') end"""

WEBSITE = Standardizer(
    clean_website,
    _shortcut,
    recognition=Recognition(plausible=_HOST.search, evident=_LINK.fullmatch, evident_share=0.7),
    format=_FORMAT,
)
