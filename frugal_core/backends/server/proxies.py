"""Which requests go through the user's proxy. Those to this machine never do: the proxy would be sent their key."""

import os
from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


def proxy_for(url: str) -> str | None:
    address = urlsplit(url)
    if _is_this_machine(address.hostname or "") or proxy_bypass(address.netloc):
        return None
    return getproxies().get(address.scheme)


def exempt_if_local(url: str) -> None:
    """Add a host on this machine to `no_proxy`, for other libraries' clients, which go by the environment."""
    if _is_this_machine(host := urlsplit(url).hostname or ""):
        os.environ["no_proxy"] = ",".join(filter(None, [getproxies().get("no"), host]))


def _is_this_machine(host: str) -> bool:
    try:
        number = ip_address(host)
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    number = getattr(number, "ipv4_mapped", None) or number
    return number.is_loopback or number.is_unspecified
