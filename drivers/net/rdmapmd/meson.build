# SPDX-License-Identifier: BSD-3-Clause

if not is_linux or cc.sizeof('void *') != 8
    build = false
    reason = 'only supported on 64-bit Linux'
    subdir_done()
endif

foreach library: ['libibverbs', 'libmlx5']
    found = dependency(library, required: false, method: 'pkg-config')
    if not found.found()
        build = false
        reason = 'missing dependency, "' + library + '"'
        subdir_done()
    endif
    ext_deps += found
endforeach

deps += ['pci']
headers = files('rte_pmd_rdmapmd.h')
sources = files(
        'args.c',
        'burst.c',
        'device.c',
        'discover.c',
        'ethdev.c',
        'ethdev_filter.c',
        'ethdev_idle.c',
        'ethdev_info.c',
        'ethdev_link.c',
        'ethdev_rss.c',
        'events.c',
        'filter.c',
        'flow.c',
        'flow_action.c',
        'flow_pattern.c',
        'gate.c',
        'match.c',
        'memory_api.c',
        'mp2mr.c',
        'netdev.c',
        'number.c',
        'port.c',
        'privilege.c',
        'queue_verbs.c',
        'ranges.c',
        'region.c',
        'registry.c',
        'report.c',
        'request.c',
        'rss.c',
        'rule.c',
        'rx_cqe.c',
        'rx_ring.c',
        'rx_scalar.c',
        'rx_striding.c',
        'rxq.c',
        'secondary.c',
        'stats.c',
        'tx_free.c',
        'tx_ring.c',
        'tx_run.c',
        'tx_scalar.c',
        'tx_send.c',
        'tx_stall.c',
        'txq.c',
        'vdev.c',
        'xstats.c',
)
if arch_subdir == 'x86'
    sources += files('rx_avx2.c', 'rx_avx512.c', 'tx_avx2.c', 'tx_avx512.c')
endif

# A burst reads the lcore id, which would otherwise cost a call in a shared build.
cflags += ['-ftls-model=initial-exec']
# GCC's packing of neighbouring scalar stores costs the bursts more than it saves.
cflags += cc.get_supported_arguments('-fno-tree-slp-vectorize')
# Tuned for DPDK's baseline CPU, GCC would split each unaligned AVX2 access in two.
if arch_subdir == 'x86'
    cflags += ['-mtune=haswell']
endif
