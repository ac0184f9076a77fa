"""How people sign in. The chart's `server.oidc` has these fields, and `dagwright server` has an option for each."""

from dagwright.resources.base import Model


class OidcSettings(Model):
    issuer: str = ""
    """The provider's issuer URL. Without one, people sign in with a Kubernetes token."""
    client_id: str = ""
    """The client that is registered there, with the redirect URI `URL/auth/callback`."""
    scopes: list[str] = ["openid", "email", "profile"]
    """Some providers need `groups` to tell the groups, and `offline_access` to renew a session."""
    username_claim: str = "email"
    """The claim that RBAC takes for the user's name."""
    username_prefix: str = ""
    """Put before that name. Use the API server's own, if it trusts the same provider."""
    groups_claim: str = "groups"
    """The claim that lists the user's groups."""
    groups_prefix: str = ""
    """Put before each group."""
