# Build from the repository's root. PyPI's torch brings its CUDA libraries; the host brings the driver.
FROM python:3.11-slim-bookworm

# The launcher needs rsync and ssh, KubeRay's older probes wget, and rayjob.yaml's stop hook procps.
# LightGBM needs libgomp1.
# Debian keeps one version of each, so a pin would break at its next update.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/*

# No virtual environment: the launcher's login shells reset PATH. boto3 is for the AWS autoscaler.
COPY . /opt/sdsp
RUN pip install --no-cache-dir --constraint /opt/sdsp/constraints.txt /opt/sdsp "ray[default]" boto3

# 1000 is also the AMI's ubuntu, who owns the token and the key that the launcher copies in.
RUN useradd --create-home --uid 1000 --shell /bin/bash sdsp \
    && install --directory --owner sdsp --mode 700 /home/sdsp/.ray
USER 1000
ENV HOME=/home/sdsp \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL="" \
    MLFLOW_DISABLE_TELEMETRY=true
WORKDIR /home/sdsp

# Without this file a Ray head asks cloud metadata addresses where it is. The launcher replaces it.
RUN echo '{}' > ray_bootstrap_config.yaml
CMD ["bash"]
