"""Variables: the keys of the ConfigMaps that are labelled for it."""


class Variables:
    def __init__(self) -> None:
        self._maps: dict[str, dict[str, dict[str, str]]] = {}

    def apply(self, namespace: str, config_map: str, data: dict[str, str]) -> None:
        self._maps.setdefault(namespace, {})[config_map] = data

    def remove(self, namespace: str, config_map: str) -> None:
        self._maps.get(namespace, {}).pop(config_map, None)

    def get(self, namespace: str, name: str) -> str | None:
        """Where several ConfigMaps have the key, the last by name counts."""
        maps = self._maps.get(namespace, {})
        return next((maps[source][name] for source in sorted(maps, reverse=True) if name in maps[source]), None)
