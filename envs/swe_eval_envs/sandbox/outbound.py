"""Where a build may connect to, and connecting there, through the user's own proxy if they have one."""

import ipaddress
import socket
import urllib.request
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit

from swe_eval_envs.indexes.configured import basic

_CONNECT_SEC = 30
_METADATA_SERVICES = ("100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd20:ce::254")
"""Those that are not link-local. They hand out a cloud machine's credentials."""
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_forbidden(text: str) -> bool:
    """Whether an address means this machine, its link or its cloud's metadata, wherever it is used."""
    address = ipaddress.ip_address(text.partition("%")[0])
    if getattr(address, "ipv4_mapped", None) or address in _NAT64:
        address = ipaddress.IPv4Address(address.packed[-4:])
    nearby = address.is_loopback or address.is_link_local or address.is_unspecified or address.is_multicast
    return nearby or str(address) in _METADATA_SERVICES


def users_proxy(scheme: str, host: str, port: int) -> SplitResult | None:
    proxies = urllib.request.getproxies()
    url = proxies.get(scheme) or proxies.get("all", "")
    if not url or urllib.request.proxy_bypass(f"{host}:{port}"):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")


def connect(host: str, port: int) -> socket.socket:
    """The address that was checked is the one used, so a name cannot change its answer in between."""
    failure: OSError = _refusal(host)
    for address, allowed in _addresses(host, port).items():
        if allowed:
            try:
                return socket.create_connection((address, port), _CONNECT_SEC)
            except OSError as error:
                failure = error
    raise failure


def connect_through(proxy: SplitResult, host: str, port: int) -> tuple[socket.socket, list[str]]:
    """A connection to the user's proxy on the way to a host, and the headers that it needs."""
    # Behind a proxy, outside names often do not resolve. Those are the proxy's to judge.
    with suppress(socket.gaierror):
        if not all(_addresses(host, port).values()):
            raise _refusal(host)
    if proxy.scheme not in ("http", "https"):
        raise OSError(f"builds can use an HTTP proxy, but not one for {proxy.scheme}")
    secure = proxy.scheme == "https"
    server = socket.create_connection((proxy.hostname, proxy.port or (443 if secure else 80)), _CONNECT_SEC)
    if secure:
        import ssl

        server = ssl.create_default_context().wrap_socket(server, server_hostname=proxy.hostname)
    login = basic(unquote(proxy.username or ""), unquote(proxy.password or ""))
    return server, [f"Proxy-Authorization: {login}"] if proxy.username else []


def _addresses(host: str, port: int) -> dict[str, bool]:
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = {str(address[0]): family for family, *_, address in found}
    return {text: not (is_forbidden(text) or _is_own(family, text)) for text, family in addresses.items()}


def _is_own(family: socket.AddressFamily, address: str) -> bool:
    """Only this machine's own addresses can be bound."""
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as unconnected:
        unconnected.bind((address, 0))
        return True
    return False


def _refusal(host: str) -> PermissionError:
    return PermissionError(f"{host} is this machine or its link, which builds may not reach")
