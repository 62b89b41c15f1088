"""Bad requests are answered with a sentence that says what to do."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from simmt.common.errors import InputError
from simmt.pipeline.server.messages import first_problem


def add_refusals(app: FastAPI, good_body: str) -> None:
    @app.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> Response:
        return JSONResponse({"detail": str(error)}, HTTPStatus.UNPROCESSABLE_ENTITY)

    @app.exception_handler(RequestValidationError)
    async def bad_form(request: Request, error: RequestValidationError) -> Response:
        example = f"{good_body} with Content-Type: application/json"
        problem = first_problem(error.errors(), example if request.method == "POST" else "a number")
        return await bad_input(request, InputError(problem))

    @app.exception_handler(ClientDisconnect)
    async def gone(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=HTTPStatus.BAD_REQUEST)
