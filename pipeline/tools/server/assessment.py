"""The routes of a human assessment. The secret in a link says whose work it opens."""

from http import HTTPStatus
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import BaseModel, ConfigDict, Field

from simmt.common.console import notice
from simmt.pipeline.metrics.direct_assessment import HIGHEST_SCORE, LOWEST_SCORE
from simmt.pipeline.tools.assessment.campaign import Campaign, OutOfTurnError, Screen
from simmt.pipeline.tools.assessment.database import StorageError
from simmt.pipeline.tools.assessment.export import as_csv
from simmt.pipeline.tools.assessment.progress import progress_of
from simmt.pipeline.tools.server.limits import Limits, add_refusals

WEB = Path(__file__).parent / "web"
LIMITS = Limits(body_bytes=1000)
PRIVATE = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
}
UNKNOWN_LINK = "This link is not known. Check that it is whole, or ask the organiser for it again."


class Score(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    position: int = Field(ge=1, le=10**9)
    score: int = Field(ge=LOWEST_SCORE, le=HIGHEST_SCORE)
    seconds: float = Field(0, ge=0, le=10**9)
    is_correction: bool = False


def assessor_path(token: str) -> str:
    return f"assess/{token}"


def organiser_path(token: str) -> str:
    return f"organise/{token}"


def make_assessment_app(campaign: Campaign) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.mount("/web", StaticFiles(directory=WEB))
    add_refusals(app, '{"position": 1, "score": 75}')
    pages = _Pages(campaign)
    _add_assessors_routes(app, campaign, pages)
    _add_organisers_routes(app, campaign, pages)

    @app.get("/")
    def entrance() -> Response:
        return pages.render(
            "message", root=".", message="Open the link that the organiser sent you."
        )

    @app.exception_handler(OutOfTurnError)
    def out_of_turn(request: Request, error: OutOfTurnError) -> Response:
        return JSONResponse({"detail": str(error)}, HTTPStatus.CONFLICT)

    @app.exception_handler(StorageError)
    def cannot_store(request: Request, error: StorageError) -> Response:
        notice(str(error))
        detail = "The server cannot use its disk. Try again, and tell the organiser if this lasts."
        return JSONResponse({"detail": detail}, HTTPStatus.SERVICE_UNAVAILABLE)

    return app


class _Pages:
    def __init__(self, campaign: Campaign) -> None:
        self._environment = Environment(
            loader=FileSystemLoader(WEB / "assessment"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        # Addresses are relative, so that a proxy may put the pages under any path.
        self._environment.globals.update(
            root="..", subject=campaign.subject, assessor_path=assessor_path
        )

    def render(self, template: str, status: int = HTTPStatus.OK, **values: object) -> Response:
        page = self._environment.get_template(f"{template}.html.jinja").render(values)
        return HTMLResponse(page, status, PRIVATE)

    def unknown_link(self) -> Response:
        return self.render("message", HTTPStatus.NOT_FOUND, message=UNKNOWN_LINK)


def _add_assessors_routes(app: FastAPI, campaign: Campaign, pages: _Pages) -> None:
    def owner(token: str) -> str:
        if not (name := campaign.assessor_with(token)):
            raise HTTPException(HTTPStatus.NOT_FOUND, UNKNOWN_LINK)
        return name

    @app.get("/assess/{token}")
    def page(token: str) -> Response:
        name = campaign.assessor_with(token)
        return pages.render("assessor", name=name) if name else pages.unknown_link()

    @app.get("/assess/{token}/state")
    def state(name: Annotated[str, Depends(owner)]) -> Response:
        judged, total = campaign.counts(name)
        previous, due = (_shown(campaign.screen(name, n)) for n in (judged, judged + 1))
        answer = {"judged": judged, "total": total, "previous": previous, "due": due}
        if campaign.successors(name) or not total:
            answer |= {"previous": None, "is_replaced": True}
        return JSONResponse(answer, headers=PRIVATE)

    @app.post("/assess/{token}/scores")
    def judge(name: Annotated[str, Depends(owner)], given: Score) -> Response:
        campaign.judge(name, given.position, given.score, given.seconds, given.is_correction)
        return state(name)

    @app.get("/assess/{token}/pictures/{position}")
    def picture(name: Annotated[str, Depends(owner)], position: int) -> Response:
        judged, _ = campaign.counts(name)
        if not (0 < position <= judged + 1 and (jpeg := campaign.picture(name, position))):
            raise HTTPException(HTTPStatus.NOT_FOUND, "There is no such picture. Reload the page.")
        return Response(jpeg, headers=PRIVATE, media_type="image/jpeg")


def _shown(screen: Screen | None) -> dict[str, object] | None:
    return screen._asdict() if screen else None


def _add_organisers_routes(app: FastAPI, campaign: Campaign, pages: _Pages) -> None:
    @app.get("/organise/{token}")
    def page(token: str) -> Response:
        if not campaign.is_organiser(token):
            return pages.unknown_link()
        return pages.render("organiser", progress=progress_of(campaign), token=token)

    @app.get("/organise/{token}/judgements.csv")
    def download(token: str) -> Response:
        if not campaign.is_organiser(token):
            raise HTTPException(HTTPStatus.NOT_FOUND, UNKNOWN_LINK)
        return Response(as_csv(campaign), headers=PRIVATE, media_type="text/csv")
