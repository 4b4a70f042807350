# SPDX-License-Identifier: BSD-3-Clause
#
# An image with the rdmapmd package and DPDK's testpmd. See doc/applications.md.
# This file has not been tried with a container engine.

ARG BASE=docker.io/library/debian:12

FROM ${BASE} AS build
COPY . /src
RUN /src/devtools/package

FROM ${BASE}
COPY --from=build /src/build/rdmapmd_*.deb /tmp/
# dpdk-dev has testpmd.
RUN apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        /tmp/rdmapmd_*.deb dpdk-dev iproute2 && \
    rm -rf /tmp/rdmapmd_*.deb /var/lib/apt/lists/*
CMD ["rdmapmd-doctor"]
