"""Lets a browser in where the server has a token. Its cookie opens the pages only, and does not reveal the token."""

from __future__ import annotations

import hmac
import re
import time

from fastapi import FastAPI, Request, Response
from starlette.requests import HTTPConnection

from nightfold.api.web.site import Form, go_back, redirect, render
from nightfold.memory.times import DAY_SECONDS

SIGN_IN = "/sign-in"
_LIFETIME_SECONDS = 30 * DAY_SECONDS


def is_signed_in(request: HTTPConnection, token: str) -> bool:
    given = request.cookies.get(_cookie_name(request), "")
    expiry = given.partition(".")[0]
    return hmac.compare_digest(given.encode(), _ticket(token, expiry).encode()) and int(expiry) > time.time()


def _cookie_name(request: HTTPConnection) -> str:
    """Browsers share a host's cookies between its ports, where other vaults may be served."""
    port = re.search(r":([0-9]+)$", request.headers.get("host", ""))
    return f"nightfold-{port[1]}" if port else "nightfold"


def _ticket(token: str, expiry: str) -> str:
    return f"{expiry}.{hmac.new(token.encode(), f'pages until {expiry}'.encode(), 'sha256').hexdigest()}"


def add_routes(app: FastAPI, token: str) -> None:
    @app.get(SIGN_IN)
    def ask(request: Request, then: str = "/") -> Response:
        return render(request, "sign_in.html", then=then, is_wrong=False)

    @app.post(SIGN_IN)
    def sign_in(request: Request, form: Form) -> Response:
        then = form.get("then", "/")
        if not hmac.compare_digest(form.get("token", "").strip().encode(), token.encode()):
            return render(request, "sign_in.html", 403, then=then, is_wrong=True)
        response = go_back(then)
        response.set_cookie(
            _cookie_name(request),
            _ticket(token, str(int(time.time()) + _LIFETIME_SECONDS)),
            max_age=_LIFETIME_SECONDS,
            httponly=True,
            samesite="strict",
            secure=request.headers.get("origin", "").startswith("https:"),  # Also behind a proxy that ends TLS.
        )
        return response

    @app.post("/sign-out")
    def sign_out(request: Request) -> Response:
        response = redirect(SIGN_IN)
        response.delete_cookie(_cookie_name(request))
        return response
