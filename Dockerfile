# Any image with Python 3.11 or later and its venv module.
ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS dependencies
ENV PATH=/opt/dagwright/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY requirements/runtime.txt /opt/requirements.txt
# The secret `ca` is for a package mirror with its own certificate authority. The standard library is compiled too:
# the official images ship it without bytecode, and every task would pay for that at its start.
RUN --mount=type=secret,id=ca,required=false \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
    && python3 -m venv /opt/dagwright \
    && /opt/dagwright/bin/pip install --no-compile --no-deps -r /opt/requirements.txt \
    && /opt/dagwright/bin/python3 -m compileall -q -j 0 --invalidation-mode checked-hash -x '/tests?/' \
        /opt/dagwright/lib "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && echo 'dagwright:x:65532:65532::/tmp:/usr/sbin/nologin' >>/etc/passwd \
    && echo 'dagwright:x:65532:' >>/etc/group
USER 65532:65532
WORKDIR /tmp

FROM dependencies AS build
USER 0
RUN --mount=type=secret,id=ca,required=false \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
    && pip install hatchling
COPY pyproject.toml README.md /source/
COPY operator /source/operator
RUN pip install --no-compile --no-deps --no-build-isolation --root /staged /source \
    && python3 -m compileall -q --invalidation-mode checked-hash -s /staged -p / /staged

FROM dependencies
USER 0
# The server draws graphs with Graphviz, whose wheel counts on these libraries. A base without apt must have them.
RUN if command -v apt-get; then \
        apt-get update -qq \
        && apt-get install -yqq --no-install-recommends libexpat1 libglib2.0-0 libx11-6 libxext6 libxrender1 \
        && apt-get clean && rm -rf /var/lib/apt/lists/*; \
    fi
USER 65532:65532
COPY --from=build /staged/opt/dagwright /opt/dagwright
ENTRYPOINT ["dagwright"]
CMD ["--help"]
