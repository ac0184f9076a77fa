"""The frame in which an HTML artifact is shown.

The page around it fetches the artifact and hands it over, so no address of this site ever serves a user's HTML. The
frame has an origin of its own, and so no cookies or storage, and may load nothing. Its address is the same for all,
since a script can read that, and those of `dagwright ui` hold a secret.
"""

from aiohttp import web

SANDBOX_PATH = "/sandbox"
_POLICY = (
    "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "style-src 'unsafe-inline' data:; img-src data: blob:; font-src data:; media-src data: blob:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)
_PAGE = """<!doctype html><meta charset="utf-8"><script>
addEventListener("message", (event) => {
  if (event.source !== parent) return;
  document.open();
  document.write(event.data);
  document.close();
});
parent.postMessage("ready", "*");
</script>"""


async def sandbox(_: web.Request) -> web.Response:
    return web.Response(text=_PAGE, content_type="text/html", headers={"Content-Security-Policy": _POLICY})
