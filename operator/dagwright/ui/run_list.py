"""The list of a namespace's runs."""

from aiohttp import web

from dagwright.resources.status import Phase
from dagwright.ui.visits import Visit


async def runs(visit: Visit) -> web.Response:
    phase = visit.choice("phase", Phase)
    page = await visit.client.runs(visit.text("dag"), phase, visit.number("before"))
    return visit.render("runs.html", page=page, phase=phase, phases=list(Phase))
