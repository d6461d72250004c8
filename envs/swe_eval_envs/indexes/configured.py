"""Reading the user's indexes from where uv, pip and npm keep them."""

import base64
import configparser
import netrc
import os
import re
import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import unquote, urlsplit

from swe_eval.errors import SetupError
from swe_eval.records import digest

T = TypeVar("T")


@dataclass(frozen=True)
class Index:
    role: Literal["python", "python-extra", "npm"]
    url: str = field(repr=False)
    """Without a user or password, and with a final slash. Some services put a token in the path."""
    authorization: str = field(default="", repr=False)
    scope: str = ""
    """The `@scope` of npm that it serves, if only one."""


def configured_indexes() -> list[Index]:
    """Those that the user has named. Folders on this machine are left out: no build sees them."""
    return [
        index
        for index in (*_python_indexes(), *_npm_registries())
        if index.url.startswith(("http://", "https://"))
    ]


def indexes_key() -> str:
    """For the cache keys of whatever another index could change. Empty if there is none."""
    places = [[index.role, index.scope, index.url] for index in configured_indexes()]
    return digest(places) if places else ""


def basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def _python_indexes() -> Iterator[Index]:
    """uv's variables come first, then its files, then pip's. An entry is a URL, or `name=URL`."""
    get = os.environ.get
    defaults = [get("UV_DEFAULT_INDEX"), get("UV_INDEX_URL")]
    extras = f"{get('UV_INDEX', '')} {get('UV_EXTRA_INDEX_URL', '')}".split()
    for path in _uv_files():
        for default, entry in _read(path, _in_uv_file) or ():
            (defaults if default else extras).append(entry)
    pip = _pip_settings()
    defaults.append(get("PIP_INDEX_URL") or pip.get("index-url"))
    extras += (get("PIP_EXTRA_INDEX_URL") or pip.get("extra-index-url", "")).split()
    if entry := next(filter(None, defaults), ""):
        yield _python_index("python", entry)
    yield from (_python_index("python-extra", entry) for entry in dict.fromkeys(extras))


def _python_index(role: Literal["python", "python-extra"], entry: str) -> Index:
    name, address = re.findall(r"^(?:([\w.-]+)=)?(.*)", entry.strip())[0]
    url, authorization = _split(address)
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
    user, password = (os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
    if user or password:
        authorization = basic(user, password)
    if not authorization:
        # pip and uv also pass over a .netrc that they cannot read.
        with suppress(OSError, ValueError, netrc.NetrcParseError):
            logins = netrc.netrc(os.environ.get("NETRC") or _home(".netrc"))
            if login := logins.hosts.get(urlsplit(url).hostname or ""):
                authorization = basic(login[0], login[2] or "")
    return Index(role, url, authorization)


def _uv_files() -> list[Path]:
    if named := os.environ.get("UV_CONFIG_FILE"):
        return [Path(named)]
    if os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true"):
        return []
    return [folder / "uv/uv.toml" for folder in (*_config_folders(), Path("/etc"))]


def _in_uv_file(text: str) -> list[tuple[bool, str]]:
    """Each entry, with whether it takes the public index's place."""
    settings: dict[str, Any] = tomllib.loads(text)
    entries = [
        (bool(index.get("default")), f"{index.get('name', 'unnamed')}={index['url']}")
        for index in settings.get("index", ())
        if not index.get("explicit") and index.get("format") != "flat"
    ]
    for table in (settings.get("pip", {}), settings):
        entries += [(True, table["index-url"])] if "index-url" in table else []
        entries += [(False, url) for url in table.get("extra-index-url", ())]
    return entries


def _pip_settings() -> dict[str, str]:
    named = os.environ.get("PIP_CONFIG_FILE")
    user, *system = (folder / "pip/pip.conf" for folder in _config_folders())
    paths = [*system, Path("/etc/pip.conf"), _home(".pip/pip.conf")]
    paths += [_home("Library/Application Support/pip/pip.conf"), user, user.with_suffix(".ini")]
    paths += [Path(sys.prefix, "pip.conf"), *([Path(named)] if named else [])]
    settings: dict[str, str] = {}
    for path in paths if named != os.devnull else ():
        settings |= _read(path, _in_pip_file) or {}
    return settings


def _in_pip_file(text: str) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    sections = [parser[name] for name in ("global", "install") if name in parser]
    return {name.replace("_", "-"): value for section in sections for name, value in section.items()}


def _npm_registries() -> Iterator[Index]:
    given = {
        name[11:] if name[11:].startswith("//") else name[11:].lower(): value
        for name, value in os.environ.items()
        if name.lower().startswith("npm_config_")
    }
    settings = (_read(Path(given.get("userconfig") or _home(".npmrc")), _in_npmrc) or {}) | given
    for name, value in settings.items():
        if found := re.fullmatch(r"(?:(@[\w.-]+):)?registry", name):
            url, authorization = _split(value)
            yield Index("npm", url, authorization or _npm_login(url, settings), found[1] or "")


def _in_npmrc(text: str) -> dict[str, str]:
    text = re.sub(r"\$\{(\w+)\??\}", lambda variable: os.environ.get(variable[1], ""), text)
    pairs = re.findall(r"^[ \t]*([^\s;#=]+)[ \t]*=(.*)", text, re.MULTILINE)
    return {name: re.sub(r"\s[;#].*", "", value).strip().strip("\"'") for name, value in pairs}


def _npm_login(url: str, settings: Mapping[str, str]) -> str:
    """npm names a login after the registry's address, or after any folder above it."""
    place = url.partition(":")[2].rstrip("/")
    while place.strip("/"):
        for prefix in (f"{place}/:", f"{place}:"):
            if token := settings.get(prefix + "_authToken"):
                return f"Bearer {token}"
            if pair := settings.get(prefix + "_auth"):
                return f"Basic {pair}"
            if password := settings.get(prefix + "_password"):
                with suppress(ValueError):
                    return basic(settings.get(prefix + "username", ""), base64.b64decode(password).decode())
        place = place.rpartition("/")[0]
    return ""


def _split(address: str) -> tuple[str, str]:
    """A URL without its login, and that login as a header's value."""
    scheme, user, password, rest = re.findall(r"^(\w+://)?(?:([^/:]*):?([^/]*)@)?(.*)", address.strip())[0]
    return f"{scheme}{rest.rstrip('/')}/", basic(unquote(user), unquote(password)) if user or password else ""


def _read(path: Path, parse: Callable[[str], T]) -> T | None:
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except OSError:
        return None
    except (ValueError, LookupError, TypeError, AttributeError, configparser.Error):
        # The parser's own message would quote the line, and so perhaps a password.
        raise SetupError(f"Cannot read the package indexes in {path}. Correct that file's syntax.") from None


def _config_folders() -> list[Path]:
    """The user's own, and then the system's."""
    user = os.environ.get("XDG_CONFIG_HOME") or os.environ.get("APPDATA") or _home(".config")
    return [Path(user), *map(Path, (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep))]


def _home(name: str) -> Path:
    return Path(os.path.expanduser("~"), name)
