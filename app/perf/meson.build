# SPDX-License-Identifier: BSD-3-Clause

sources = files('lane.c', 'latency.c', 'main.c', 'options.c', 'packet.c', 'ports.c', 'report.c')
deps = [driver_dep, jansson_dep]
