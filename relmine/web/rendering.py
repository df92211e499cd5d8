"""Rendering the server's templates."""

from fastapi import Request
from fastapi.responses import HTMLResponse

from relmine.data.relations import get_last_segment
from relmine.evaluation.templating import create_environment

_TEMPLATES = create_environment("relmine.web", "pages")
_TEMPLATES.filters["last_segment"] = get_last_segment


def render_page(request: Request, template: str, /, **values: object) -> HTMLResponse:
    state = request.app.state
    layout_values = {
        "path": request.scope["path"],
        "has_run": state.has_run,
        "has_kb": state.has_kb,
    }
    return HTMLResponse(_TEMPLATES.get_template(template).render(layout_values | values))
