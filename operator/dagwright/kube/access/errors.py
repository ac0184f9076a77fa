"""The error that every part of this package raises."""

import aiohttp


class AccessError(aiohttp.ClientConnectionError):
    """The kubeconfig cannot be used, or gives no credentials. Nothing has been sent to the API server.

    It is a connection error so that kopf retries when credentials cannot be renewed for a while.
    """
