"""Writes every file that is made from the models. A test fails when one is out of date."""

import json
from pathlib import Path
from typing import Any

import yaml

from dagwright.resources.crds import Schema, definitions
from tools import reference, schemas
from tools.commands import commands_page
from tools.dashboard import dashboard

ROOT = Path(__file__).parents[1]
_NOTICE = "Written by `make generate`. Do not edit."
# Deleting a CRD would delete every Dag and run.
_KEEP = {"helm.sh/resource-policy": "keep", "argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}


def _yaml(*documents: Schema) -> str:
    # The round trip unshares objects, which PyYAML would write as aliases.
    return yaml.safe_dump_all(json.loads(json.dumps(documents)), sort_keys=False, width=120, allow_unicode=True)


def _json(document: Any) -> str:
    return json.dumps(document, indent=2) + "\n"


def _chart_template(crds: list[Schema]) -> str:
    """Helm never upgrades a chart's crds/ folder, so they are a template."""
    kept = _yaml(*(crd | {"metadata": crd["metadata"] | {"annotations": _KEEP}} for crd in crds))
    escaped = kept.replace("{{", '{{ "{{" }}')
    return f"{{{{- if .Values.crds.install }}}}\n# {_NOTICE}\n{escaped}{{{{- end }}}}\n"


def files() -> dict[str, str]:
    crds = definitions()
    return {
        **{f"crds/{crd['spec']['names']['plural']}.yaml": f"# {_NOTICE}\n{_yaml(crd)}" for crd in crds},
        "charts/dagwright/templates/crds.yaml": _chart_template(crds),
        "charts/dagwright/values.yaml": f"# {_NOTICE}\n{reference.values_file()}",
        "charts/dagwright/values.schema.json": _json(schemas.values_schema()),
        "charts/dagwright/files/dashboard.json": _json(dashboard()),
        "docs/dagwright.schema.json": _json(schemas.manifest_schema()),
        "docs/commands.md": f"<!-- {_NOTICE} -->\n{commands_page()}",
        "docs/reference.md": f"<!-- {_NOTICE} -->\n{reference.fields_page()}",
        "docs/chart-values.md": f"<!-- {_NOTICE} -->\n{reference.values_page()}",
    }


if __name__ == "__main__":
    for name, text in files().items():
        (ROOT / name).write_text(text, encoding="utf-8")
