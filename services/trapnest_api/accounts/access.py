"""The dependencies that let a request in. `Viewer`, `Worker` and `Admin` each give the person's name."""

from typing import Annotated

from fastapi import Depends, Request, Security
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer

from trapnest_api.accounts.keys import Person, Role, session_holder, token_holder
from trapnest_api.context import AppContextDep
from trapnest_api.refusals import Refusal

COOKIE = "trapnest_session"
READING = ("GET", "HEAD")

_bearer = HTTPBearer(scheme_name="token", description="An API token, or the site's own", auto_error=False)
_cookie = APIKeyCookie(
    name=COOKIE, scheme_name="session", description="Writing also needs `X-Requested-With`", auto_error=False
)
Cookie = Annotated[str | None, Security(_cookie)]


def require_our_pages(request: Request) -> None:
    """Another site's page can send this header only after a CORS preflight, and we grant none."""
    if request.method not in READING and "x-requested-with" not in request.headers:
        raise Refusal(403, "cross_site", "Send an API token, or add the header 'X-Requested-With: trapnest'")


def _person(
    request: Request,
    office: AppContextDep,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Security(_bearer)],
    cookie: Cookie,
) -> Person:
    person = token_holder(office, bearer.credentials) if bearer else cookie and session_holder(office, cookie)
    if not person:
        stranger = Refusal(401, "sign_in", "Sign in, or send 'Authorization: Bearer TOKEN'")
        raise stranger.with_headers({"WWW-Authenticate": "Bearer"})
    if not bearer:
        require_our_pages(request)
    return person


Anyone = Annotated[Person, Depends(_person)]


class Needs:
    def __init__(self, role: Role) -> None:
        self.role = role

    async def __call__(self, person: Anyone) -> str:
        if not person.may(self.role):
            raise Refusal(403, f"needs_{self.role}", f"This needs the role of {self.role}. Ask an admin")
        return person.name


viewer, worker, admin = Depends(Needs("viewer")), Depends(Needs("worker")), Depends(Needs("admin"))
Viewer = Annotated[str, viewer]
Worker = Annotated[str, worker]
Admin = Annotated[str, admin]


async def usual_role(request: Request, person: Anyone) -> None:
    """The floor under every area, so that a route which names no role is still shut."""
    await Needs("viewer" if request.method in READING else "worker")(person)
