"""What a listener's browser asks for. It learns a trial's number, and never whose clip that is."""

from typing import Annotated, Any, Literal

from fastapi import Body, Depends, FastAPI, HTTPException, Path, Response

from espnet_pgpt.errors import InputError
from espnet_pgpt.web.mos.store import ListeningTest
from espnet_pgpt.web.pages import page_app


def build_app(test: ListeningTest) -> FastAPI:
    """Return an app that answers only under `/<key>/`."""
    page = page_app("mos", max_body_size=4096)

    def known(token: str) -> int:
        if (listener := test.listener(token)) is None:
            raise HTTPException(404, "No such listener.")
        return listener

    @page.post("/listeners")
    def enrol(name: Annotated[str, Body(embed=True, max_length=100)]) -> str:
        try:
            return test.enrol("".join(filter(str.isprintable, name)).strip())
        except InputError as error:
            raise HTTPException(403, str(error)) from error

    @page.get("/listeners/{token}")
    def progress(listener: Annotated[int, Depends(known)]) -> dict[str, Any]:
        trial, scale = test.next_trial(listener) or (None, None)
        return {"listener": listener, "trial": trial, "trials": test.trials, "scale": scale}

    @page.get("/listeners/{token}/{trial}/{part}")
    def audio(
        listener: Annotated[int, Depends(known)],
        trial: Annotated[int, Path(ge=1, le=test.trials)],
        part: Literal["clip", "prompt"],
    ) -> Response:
        return Response(test.audio(listener, trial)[part], media_type="audio/flac")

    @page.put("/listeners/{token}/{trial}")
    def rate(
        listener: Annotated[int, Depends(known)],
        trial: Annotated[int, Path(ge=1, le=test.trials)],
        score: Annotated[int, Body(embed=True, ge=1, le=5, strict=True)],
    ) -> None:
        test.rate(listener, trial, score)

    app = FastAPI(openapi_url=None)
    app.mount(f"/{test.key}", page)
    return app
