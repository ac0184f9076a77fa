"""How a caller proves itself to the operator's part of the REST API."""

# The API server's service proxy strips `Authorization`.
TOKEN_HEADER = "X-Dagwright-Token"
AUDIENCE = "dagwright-history"
