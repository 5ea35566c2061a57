"""Downloads of single files, which resume and never look complete before they are."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

import httpx2
from huggingface_hub import constants, get_token

from frugal_core.common.errors import FrugalError


class Offline(FrugalError):
    """The server can't be reached, or went away."""


def hub_endpoint() -> str:
    return (os.environ.get("FRUGAL_HUB_URL") or constants.ENDPOINT).rstrip("/")


@dataclass(frozen=True)
class Hub:
    """A data set on the Hugging Face Hub."""

    name: str
    revision: str = "main"

    def url(self, path: str) -> str:
        return f"{hub_endpoint()}/datasets/{self.name}/resolve/{self.revision}/{quote(path)}"

    def files(self, folder: str) -> Iterator[tuple[str, int]]:
        """The path and size of every file below a folder; none if it doesn't exist."""
        url: str | None = (
            f"{hub_endpoint()}/api/datasets/{self.name}/tree/{self.revision}/{quote(folder)}?recursive=true"
        )
        while url:
            with reaching(url):
                response = client().get(url, headers=self.headers)
                if response.status_code == 404:
                    return
                entries = response.raise_for_status().json()
            yield from ((entry["path"], entry["size"]) for entry in entries if entry["type"] == "file")
            url = response.links.get("next", {}).get("url")

    @property
    def headers(self) -> dict[str, str]:
        token = get_token() if hub_endpoint() == constants.ENDPOINT else None  # A mirror doesn't get the Hub's token.
        return {"Authorization": f"Bearer {token}"} if token else {}


@dataclass(frozen=True)
class GitHub:
    name: str
    revision: str
    folder: str

    def url(self, path: str) -> str:
        host = os.environ.get("FRUGAL_GITHUB_URL", "https://raw.githubusercontent.com").rstrip("/")
        return f"{host}/{self.name}/{self.revision}/{self.folder}/{quote(path)}"

    @property
    def headers(self) -> dict[str, str]:
        return {}


@cache
def client() -> httpx2.Client:
    return httpx2.Client(follow_redirects=True, timeout=httpx2.Timeout(60, connect=10))


@contextmanager
def reaching(url: str) -> Iterator[None]:
    """Put the network's failures into words."""
    host = httpx2.URL(url).host
    try:
        yield
    except httpx2.HTTPStatusError as error:
        raise FrugalError(f"{host} answered {error.response.status_code} for {url}. Try again later.") from error
    except httpx2.RequestError as error:
        raise Offline(f"Can't reach {host} ({error}). Are you offline? Try again to resume.") from error


def fetch(source: Hub | GitHub, path: str, target: Path, arrived: Callable[[int], None] = lambda size: None) -> bool:
    """Get one file, unless it is there already. False if the source doesn't have it."""
    if target.exists():
        return True
    target.parent.mkdir(parents=True, exist_ok=True)
    part, url = target.with_name(target.name + ".part"), source.url(path)
    have = part.stat().st_size if part.exists() else 0
    # A range counts the bytes as sent, so a resumed file must come uncompressed.
    resume = {"Range": f"bytes={have}-", "Accept-Encoding": "identity"} if have else {}
    with reaching(url), client().stream("GET", url, headers=source.headers | resume) as response:
        if response.status_code == 404:
            return False
        if response.status_code == 416 and have:
            part.unlink()
            return fetch(source, path, target, arrived)
        response.raise_for_status()
        with part.open("ab" if response.status_code == 206 else "wb") as file:
            arrived(file.tell())
            for block in response.iter_bytes():
                file.write(block)
                arrived(len(block))
    part.replace(target)
    return True
