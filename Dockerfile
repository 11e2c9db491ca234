# Any Debian or Ubuntu image whose Python, or whose distribution's, is 3.11 or later.
ARG BASE_IMAGE=docker.io/library/python:3.12-slim-bookworm
FROM ${BASE_IMAGE}

# OpenCV, which many vision models import, needs libGL and GLib.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git git-lfs libgl1 libglib2.0-0 \
        $(python3 -m pip --version >/dev/null 2>&1 || echo python3-pip python-is-python3) \
    && rm -rf /var/lib/apt/lists/*

# No virtual environment: pip then installs under $HOME for a user who cannot write here, as `install` needs.
# CUDA and cuDNN come with torch's wheels, and the driver with the NVIDIA Container Toolkit.
ENV PIP_BREAK_SYSTEM_PACKAGES=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    ORT_DISABLE_TELEMETRY=1

# `gpu` for CUDA 13, `gpu-cu12` or `cpu`. The Action chooses from the runner's driver.
ARG FLAVOUR=gpu
# By default 2.14.1 and 1.32.0; for CUDA 12, 2.10.0 and 1.26.0, the last that PyPI has for it.
ARG TORCH_VERSION
ARG ONNXRUNTIME_VERSION
ARG ONNX_VERSION=1.24.0
ARG ONNXSCRIPT_VERSION=0.7.2
# ONNX Runtime's provider links TensorRT 10, and cannot load 11.
ARG TENSORRT_VERSION=10.16.1.11
# pip reads these. An index with torch's CPU build makes the `cpu` flavour several gigabytes smaller.
ARG PIP_INDEX_URL
ARG PIP_EXTRA_INDEX_URL
ARG PIP_FIND_LINKS

RUN case "$FLAVOUR" in \
        gpu) set -- "torch==${TORCH_VERSION:-2.14.1}" "onnxruntime-gpu==${ONNXRUNTIME_VERSION:-1.32.0}" \
            "tensorrt-cu13==$TENSORRT_VERSION" ;; \
        gpu-cu12) set -- "torch==${TORCH_VERSION:-2.10.0}" "onnxruntime-gpu==${ONNXRUNTIME_VERSION:-1.26.0}" \
            "tensorrt-cu12==$TENSORRT_VERSION" ;; \
        cpu) set -- "torch==${TORCH_VERSION:-2.14.1}" "onnxruntime==${ONNXRUNTIME_VERSION:-1.32.0}" ;; \
        *) echo "FLAVOUR must be gpu, gpu-cu12 or cpu" >&2; exit 2 ;; \
    esac \
    && python3 -m pip install --no-cache-dir "$@" "onnx==$ONNX_VERSION" "onnxscript==$ONNXSCRIPT_VERSION"

COPY . /opt/onnx-parity
RUN python3 -m pip install --no-cache-dir "/opt/onnx-parity[measure]"

ENV HOME=/tmp USER=runner PATH=/tmp/.local/bin:$PATH
USER 1000:1000
ENTRYPOINT ["onnx-parity"]
