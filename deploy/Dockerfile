# From the repository's root: docker build -f deploy/Dockerfile -t yk:0.1.0 .
FROM python:3.11-slim-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends g++
WORKDIR /source
COPY pyproject.toml setup.py MANIFEST.in README.md ./
COPY src src
RUN python -m venv /opt/yk && /opt/yk/bin/pip install --no-cache-dir '.[kube]'

FROM python:3.11-slim-bookworm
COPY --from=build /opt/yk /opt/yk
ENV PATH=/opt/yk/bin:$PATH
USER 65532:65532
EXPOSE 9080 9089
ENTRYPOINT ["yk"]
CMD ["kube"]
