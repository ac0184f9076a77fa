"""Updates of assets that happen outside Dagwright."""

from dagwright.api.actions import Created
from dagwright.api.operation import Operation, Text
from dagwright.resources.values import AssetName, JsonObject


class UpdateAsset(Operation[Created]):
    """Tells the Dags that wait for an asset that it has been updated. It is kept while the operator is away."""

    method, path = "POST", "asset-updates"

    asset: AssetName
    """Its name or URI."""
    extra: JsonObject = {}
    """Details, for the tasks of the runs that follow."""
    name: Text | None = None
    """With a name, repeating the request within a day makes no second update."""
