# docker build --target cpu --tag befund [--build-arg TORCH_INDEX=URL] .
# docker build --target cuda --tag befund:cuda .
FROM python:3.14-slim-bookworm AS base
# TorchServe stops a worker with procps's kill.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates nginx-light openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/befund befund \
    && install --directory --owner befund --group befund /var/lib/befund/model_store
ENV PATH=/opt/befund/bin:$PATH HOME=/var/lib/befund

FROM base AS build
RUN python3 -m venv /opt/befund
COPY . /src

# TorchServe only imports torch. Name an index that has its build without CUDA, to save about 5 GB.
FROM build AS build-cpu
ARG TORCH_INDEX
RUN pip install --no-cache-dir --no-deps ${TORCH_INDEX:+"--index-url=$TORCH_INDEX"} --constraint /src/constraints.txt torch \
    && pip install --no-cache-dir --constraint /src/constraints.txt "/src[serve]"

# PyPI's torch brings the CUDA and cuDNN libraries that ONNX Runtime loads.
FROM build AS build-cuda
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[serve]"

FROM base AS runtime
USER 10001:10001
WORKDIR /var/lib/befund
VOLUME /var/lib/befund
# TorchServe stays on loopback. This is nginx's port: see docs/operations.md.
EXPOSE 8443
HEALTHCHECK --interval=60s --timeout=90s --start-period=300s CMD ["befund", "ready"]

FROM runtime AS cuda
COPY --from=build-cuda /opt/befund /opt/befund
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
CMD ["befund", "serve", "--device", "cuda"]

FROM runtime AS cpu
COPY --from=build-cpu /opt/befund /opt/befund
CMD ["befund", "serve", "--device", "cpu"]
