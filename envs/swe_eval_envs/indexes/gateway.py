"""Fetching from a user's index on a build's behalf.

A build knows each index by a made-up address. The real host, path and credentials stay on this side.
"""

import json
import re
import urllib.request
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse
from urllib.parse import unquote, urlsplit

from swe_eval_envs.indexes.configured import Index, configured_indexes

DOMAIN = ".swe-eval.invalid"

_PACKAGE_FILE = re.compile(r".*\.(whl|zip|tgz|tar\.(gz|bz2|xz))(\.metadata)?")
_ASKED = ("accept", "range")
_TOLD = ("content-type", "content-range", "accept-ranges", "content-encoding")
_LONG_AGO = "2000-01-01T00:00:00Z"
_LARGEST_PAGE = 256 * 2**20
_WAIT_SEC = 120


@dataclass(frozen=True)
class Alias:
    index: Index
    host: str

    @property
    def url(self) -> str:
        return f"http://{self.host}{self._folders[0][1]}"

    @property
    def _origin(self) -> str:
        return "{}://{}".format(*urlsplit(self.index.url))

    @property
    def _folders(self) -> list[tuple[str, str]]:
        """The index's folder and those above it, each with a made-up twin, so that `../` links still work."""
        names = urlsplit(self.index.url).path.split("/")[1:-1]
        return [
            ("/".join(["", *names[:depth], ""]), "/" + "_/" * depth) for depth in range(len(names), -1, -1)
        ]

    def real(self, target: str) -> str | None:
        """The URL for a build's request, or None if it asks for more than packages.

        A server's other pages may well show the account's tokens.
        """
        path = urlsplit(target).path
        if not path.startswith("/") or re.search(r"\.\.[/;]|\.\.$|[\\;#?%]|//", unquote(path)):
            return None
        real, made_up = next(pair for pair in self._folders if path.startswith(pair[1]))
        rest = path.removeprefix(made_up)
        page = made_up == self._folders[0][1] and re.fullmatch(
            r"(@[\w.-]+/)?\w[\w.-]*(/\d[\w.+-]*|/latest)?/?", unquote(rest)
        )
        return (
            self._origin + real + target.removeprefix(made_up)
            if page or _PACKAGE_FILE.fullmatch(rest)
            else None
        )

    def disguise(self, text: str) -> str:
        """Text whose links to the index's server lead to the alias."""
        host = re.sub(r":(80|443)$", "", urlsplit(self.index.url).netloc)
        origin = rf"https?://(?:[^/@\s\"']+@)?{re.escape(host)}(?::80|:443)?"
        start = rf"(?:{origin}|(?:^|(?<=href=[\"'])|(?<=\"url\":\")|(?<=\"url\": \"))(?!//))"
        for real, made_up in self._folders:
            text = re.sub(start + re.escape(real), f"http://{self.host}{made_up}", text)
        return text


def aliases() -> list[Alias]:
    return [Alias(index, f"index-{number}{DOMAIN}") for number, index in enumerate(configured_indexes())]


def alias_variables() -> dict[str, str]:
    """What points a build's uv, pip, npm and yarn at the aliases."""
    variables: dict[str, str] = {}
    extras = []
    for alias in aliases():
        if alias.index.role == "python":
            variables |= dict.fromkeys(("UV_DEFAULT_INDEX", "PIP_INDEX_URL"), alias.url)
        elif alias.index.role == "python-extra":
            extras.append(alias.url)
            variables |= dict.fromkeys(("UV_INDEX", "PIP_EXTRA_INDEX_URL"), " ".join(extras))
        elif alias.index.scope:
            variables[f"npm_config_{alias.index.scope}:registry"] = alias.url
        else:
            variables |= dict.fromkeys(("npm_config_registry", "YARN_NPM_REGISTRY_SERVER"), alias.url)
            variables["YARN_UNSAFE_HTTP_WHITELIST"] = f"*{DOMAIN}"
    if extras or "PIP_INDEX_URL" in variables:
        variables["PIP_TRUSTED_HOST"] = " ".join(alias.host for alias in aliases())
    return variables


def fetch(host: str, method: str, target: str, headers: Mapping[str, str]) -> Iterator[bytes]:
    """The response to a request for an alias, in pieces. Raises `OSError` before the first, if at all."""
    alias = next((each for each in aliases() if each.host == host), None)
    url = alias and method in ("GET", "HEAD") and alias.real(target)
    if not alias or not url:
        raise PermissionError("builds may only download packages from an index")
    asked = {name: headers[name] for name in _ASKED if name in headers}
    asked |= {"authorization": alias.index.authorization} if alias.index.authorization else {}
    # This opener follows no redirect, so the credentials go to no other server.
    opener = urllib.request.OpenerDirector()
    for handler in (urllib.request.ProxyHandler, urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
        opener.add_handler(handler())
    try:
        response = opener.open(urllib.request.Request(url, None, asked, method=method), timeout=_WAIT_SEC)
    except (HTTPException, ValueError) as error:
        raise OSError(f"the index cannot be asked ({type(error).__name__})") from None
    return _answer(
        alias, response, is_file=method == "HEAD" or bool(_PACKAGE_FILE.fullmatch(urlsplit(url).path))
    )


def _answer(alias: Alias, response: HTTPResponse, *, is_file: bool) -> Iterator[bytes]:
    with response:
        told = {name: value for name in _TOLD if (value := response.getheader(name))}
        if location := response.getheader("location"):
            told["location"] = alias.disguise(location)
        streamed = is_file and response.status < 300
        # An error page may quote the request.
        body = b"" if is_file or response.status >= 300 else _page(alias, response)
        if length := response.getheader("content-length") if streamed else str(len(body)):
            told["content-length"] = length
        lines = [f"HTTP/1.1 {response.status} -", *map(": ".join, told.items()), "connection: close", "", ""]
        yield "\r\n".join(lines).encode("latin-1") + body
        while streamed and (piece := response.read(2**18)):
            yield piece


def _page(alias: Alias, response: HTTPResponse) -> bytes:
    """uv passes over a file with no date when it resolves as of a day, and many private indexes give none."""
    text = response.read(_LARGEST_PAGE).decode(errors="surrogateescape")
    if "json" not in (response.getheader("content-type") or ""):
        text = re.sub(r"<a (?![^>]*data-upload-time)", f'<a data-upload-time="{_LONG_AGO}" ', text)
    else:
        page = json.loads(text)
        for file in page.get("files", ()) if alias.index.role != "npm" else ():
            file["upload-time"] = file.get("upload-time") or _LONG_AGO
        text = json.dumps(page)
    return alias.disguise(text).encode(errors="surrogateescape")
