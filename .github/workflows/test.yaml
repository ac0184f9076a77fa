# Runs `make test` with its cluster, for each pull request, each push to main and each release.
name: Test

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/micromamba/micromamba
          init-shell: none
      - name: Prepare the kernel for a kubelet, which a container cannot do
        run: |
          sudo modprobe --all overlay br_netfilter nf_conntrack
          sudo sysctl --write fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288
      # tests/run starts its cluster only as root on Debian 12, with micromamba. The runner is Ubuntu, hence the container.
      #   --privileged     The cluster makes namespaces, mounts and firewall rules.
      #   --cgroupns host  With cgroup v2, runc cannot limit pods below a container's own root, which has processes in it.
      #   --init           Reaps the processes that tests orphan and then expect to be gone.
      #   --volume PATH    containerd and buildah mount overlays there, which cannot lie on the container's own overlay.
      # The checkout is copied, so that root owns it and leaves no files in the runner's.
      - name: Run the linters and all tests. With CI set, a skipped test is a failure
        run: |
          docker run --rm --privileged --cgroupns host --init --shm-size 1g \
            --volume /var/tmp --volume /var/lib/containers \
            --volume "$GITHUB_WORKSPACE:/checkout:ro" \
            --volume "$RUNNER_TEMP/micromamba/micromamba:/usr/local/bin/micromamba:ro" \
            --env CI=true --env SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
            python:3.11-bookworm sh -c 'cp -R /checkout /dagwright && cd /dagwright && make test'
