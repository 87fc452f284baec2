"""Who may use the page. It can run programs as the lab's owner, so every request is checked."""

import hmac
import re

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

# With any port, since a tunnel may lead here from another.
_LOOPBACK = re.compile(r"(?i)(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(token: str) -> Middleware:
    """The token is the first step of every path. A cookie would also be sent to other ports of loopback."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        # A site whose name has been pointed at 127.0.0.1 would be its own origin.
        if not _LOOPBACK.fullmatch(host):
            raise web.HTTPForbidden(text="This page is served only as 127.0.0.1 or localhost.\n")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="Requests from other sites are refused.\n")
        given = request.path.removeprefix("/").partition("/")[0]
        if not hmac.compare_digest(given.encode(errors="replace"), token.encode()):
            raise web.HTTPForbidden(
                text="Open the whole address that `clicknet web` printed, with its token.\n"
            )
        return await handler(request)

    return check


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
