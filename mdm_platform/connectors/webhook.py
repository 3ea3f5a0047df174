"""Tells a chat channel, or any other receiver of JSON, that a run failed or was held."""

import json
import logging
import os
import urllib.request
from http.client import HTTPException
from typing import Literal
from urllib.error import HTTPError

from mdm_platform.store.runs import Problem

#: A webhook's address is its secret, so it is not in mdm.yaml and never in a log.
URL_VARIABLE = "MDM_WEBHOOK_URL"

Event = Literal["failed", "held", "incomplete", "unreadable"]

_HEADLINES: dict[Event, str] = {
    "failed": "A run failed",
    "held": "A run is held",
    "incomplete": "A run could not do all its work",
    "unreadable": "A source cannot be read",
}
_PATIENCE_SECONDS = 10
#: Discord takes no more.
_LONGEST_TEXT = 2000
_log = logging.getLogger("mdm")


def announce(project: str, event: Event, problem: Problem, started_by: str) -> None:
    """Does nothing without an address. A receiver that is down costs a warning, and never the run."""
    url = os.environ.get(URL_VARIABLE, "").strip()
    if not url:
        return
    if not url.lower().startswith(("https://", "http://")):
        _log.warning("%s must begin with https:// or http://, so nobody was told of this run.", URL_VARIABLE)
        return
    text = _inert(f"{_HEADLINES[event]} in {project}. {problem.message}")[:_LONGEST_TEXT]
    # Slack, Mattermost and Google Chat show `text`, and Discord shows `content`.
    body = {"text": text, "content": text, "event": event, "project": project, "started_by": started_by}
    body |= problem.model_dump(mode="json") | {"at": f"{problem.at.isoformat(timespec='seconds')}Z"}
    if url.startswith("https://chat.googleapis.com/"):
        body = {"text": text}  # It refuses keys that it does not know.
    headers = {"Content-Type": "application/json", "User-Agent": "mdm-platform"}
    try:
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        urllib.request.urlopen(request, timeout=_PATIENCE_SECONDS).close()
    except (OSError, HTTPException, ValueError) as error:
        cause = f"status {error.code}" if isinstance(error, HTTPError) else type(error).__name__
        _log.warning("The webhook at %s could not be told of this run (%s). Check its address.", URL_VARIABLE, cause)


def _inert(text: str) -> str:
    """A file's or a column's name must not become a link in the channel, or call everyone in it."""
    return text.replace("<", "‹").replace(">", "›").replace("@", "@\u200b").replace("](", "] (")
