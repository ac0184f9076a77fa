"""Sends an artifact to a browser or a program, as a file to save. The pages and the REST API share this."""

from collections.abc import AsyncIterator
from urllib.parse import quote

from aiohttp import web

from dagwright.api.artifacts import ArtifactRow
from dagwright.api.errors import ClientError


async def send_artifact(
    request: web.Request,
    artifact: ArtifactRow,
    chunks: AsyncIterator[bytes],
    content_type: str = "application/octet-stream",
) -> web.StreamResponse:
    """An error after the first chunk cuts the connection, so that no part passes for the whole."""
    name = quote(artifact.name + ".tar" * artifact.is_folder, safe="")
    headers = {"Content-Type": content_type, "Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    response = web.StreamResponse(headers=headers | {"Content-Security-Policy": "sandbox; default-src 'none'"})
    response.content_length = artifact.size
    try:
        async for chunk in chunks:
            await response.prepare(request)
            await response.write(chunk)
    except (ClientError, ConnectionError):
        if not response.prepared:
            raise
        if request.transport:
            request.transport.abort()
    return response
