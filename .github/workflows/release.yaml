# Pushing a tag such as v0.1.0 publishes the image and the chart, and makes a release with the wheel and the CRDs.
#
# The repository needs the variable REGISTRY, as HOST/OWNER in lower case, and the secrets REGISTRY_USER and
# REGISTRY_PASSWORD. Without the secrets it logs in with the workflow's own token.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  REGISTRY: ${{ vars.REGISTRY }}

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Check the settings and the version, and take the notes from the changelog
        run: |
          : "${REGISTRY:?Set the repository variable REGISTRY}"
          python -m tools.release "$GITHUB_REF_NAME" > notes.md
      - name: Build the wheel, the chart and the CRDs
        run: |
          make .venv/bin/uv
          .venv/bin/uv build --out-dir dist
          yq --inplace '.image.repository = strenv(REGISTRY) + "/dagwright"' charts/dagwright/values.yaml
          helm package charts/dagwright --destination chart
          yq . crds/*.yaml > dist/crds.yaml
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: |
            chart/*.tgz
            dist/*
            notes.md

  publish:
    needs: [test, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: release
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Push the image, then the chart that names it
        env:
          LOGIN: ${{ secrets.REGISTRY_USER || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$LOGIN" --password-stdin <<< "$PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$LOGIN" --password-stdin <<< "$PASSWORD"
          docker buildx build --platform linux/amd64,linux/arm64 --tag "$REGISTRY/dagwright:${GITHUB_REF_NAME#v}" --push .
          helm push chart/*.tgz "oci://$REGISTRY/charts"
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cp chart/*.tgz dist/
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file notes.md
