# From the repository's root:
#   docker build -f k8s/Dockerfile --target cpu -t semcomp:cpu .
#   docker build -f k8s/Dockerfile --target cuda -t semcomp:cuda .
ARG BASE=python:3.12-slim
FROM $BASE AS system
# KubeRay's start-up commands and default probes use bash and wget. Distillation and relations read WordNet.
RUN apt-get update \
    && apt-get install -y --no-install-recommends wget wordnet-base \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 semcomp
ENV PIP_NO_CACHE_DIR=1 \
    NUMBA_CACHE_DIR=/home/semcomp/.cache/numba \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_DATA_USAGE_DISABLED=1
WORKDIR /home/semcomp
EXPOSE 8000
CMD ["semcomp", "serve", "starter", "--host", "0.0.0.0"]

FROM system AS cuda
# Triton compiles its launchers with the system's C compiler. PyTorch's wheel brings CUDA's libraries.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
ARG TORCH_INDEX=https://download.pytorch.org/whl/cu130
RUN pip install torch==2.13.0 --index-url "$TORCH_INDEX"
ARG EXTRAS=""
RUN --mount=type=bind,target=/source pip install "/source$EXTRAS"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 1000:1000

FROM system AS cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install torch==2.13.0 --index-url "$TORCH_INDEX"
ARG EXTRAS=""
RUN --mount=type=bind,target=/source pip install "/source$EXTRAS"
USER 1000:1000
