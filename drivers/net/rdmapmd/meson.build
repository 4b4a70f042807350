# SPDX-License-Identifier: BSD-3-Clause

if not is_linux or cc.sizeof('void *') != 8
    build = false
    reason = 'only supported on 64-bit Linux'
    subdir_done()
endif

foreach library: ['libibverbs', 'libmlx5', 'libmnl']
    found = dependency(library, required: false, method: 'pkg-config')
    if not found.found()
        build = false
        reason = 'missing dependency, "' + library + '"'
        subdir_done()
    endif
    ext_deps += found
endforeach

deps += ['pci', 'bus_pci', 'bus_vdev']
headers = files('rte_pmd_rdmapmd.h')
sources = files(
        'ethdev/clock.c',
        'ethdev/ethdev.c',
        'ethdev/filter.c',
        'ethdev/info.c',
        'ethdev/interlock.c',
        'ethdev/link.c',
        'ethdev/memory_api.c',
        'ethdev/ops.c',
        'ethdev/pci.c',
        'ethdev/probe.c',
        'ethdev/report.c',
        'ethdev/request.c',
        'ethdev/rss.c',
        'ethdev/rx.c',
        'ethdev/rx_interrupt.c',
        'ethdev/secondary.c',
        'ethdev/secondary_queue.c',
        'ethdev/serial.c',
        'ethdev/stats.c',
        'ethdev/telemetry.c',
        'ethdev/tx.c',
        'ethdev/variable.c',
        'ethdev/vdev.c',
        'ethdev/xstats.c',
        'flow/action.c',
        'flow/filter.c',
        'flow/flow.c',
        'flow/pattern.c',
        'flow/rivals.c',
        'flow/rss.c',
        'flow/rule.c',
        'flow/share.c',
        'mem/churn.c',
        'mem/gate.c',
        'mem/index.c',
        'mem/mp2mr.c',
        'mem/pin.c',
        'mem/ranges.c',
        'mem/reader.c',
        'mem/region.c',
        'mem/registry.c',
        'mem/upcalls.c',
        'nic/caps.c',
        'nic/clock.c',
        'nic/device.c',
        'nic/discover.c',
        'nic/match.c',
        'nic/mr.c',
        'nic/queue.c',
        'nic/rq.c',
        'nic/sq.c',
        'nic/steer.c',
        'os/log.c',
        'os/netdev.c',
        'os/netlink.c',
        'os/number.c',
        'os/privilege.c',
        'os/sysfs.c',
        'os/trace.c',
        'port/adapter.c',
        'port/args.c',
        'port/bind.c',
        'port/events.c',
        'port/host.c',
        'port/port.c',
        'port/rx_layout.c',
        'port/rxq.c',
        'port/txq.c',
        'rx/burst_128.c',
        'rx/burst_scalar.c',
        'rx/burst_striding.c',
        'rx/decode.c',
        'rx/mbufs.c',
        'rx/striding.c',
        'rx/supply.c',
        'tx/burst_128.c',
        'tx/burst_scalar.c',
        'tx/encode.c',
        'tx/free.c',
        'tx/ring.c',
        'tx/stall.c',
        'tx/tx.c',
)

# A burst reads the lcore id, which would otherwise cost a call in a shared build.
cflags += ['-ftls-model=initial-exec']
# GCC's packing of neighbouring scalar stores costs the bursts more than it saves.
cflags += cc.get_supported_arguments('-fno-tree-slp-vectorize')
# Tuned for DPDK's baseline CPU, GCC would split each unaligned AVX2 access in two.
if arch_subdir == 'x86'
    cflags += ['-mtune=haswell']
    # Older CPUs take PREFETCHW for a NOP.
    cflags += ['-mprfchw']
    # os/simd.h checks the CPU for the same extensions.
    avx2 = ['-mavx2', '-mbmi', '-mmovbe']
    avx512 = [avx2, '-mavx512f', '-mavx512bw', '-mavx512vl', '-mavx512vbmi']
    foreach isa, flags: {'avx2': avx2, 'avx512': avx512}
        objs += static_library('rdmapmd_' + isa,
                'rx/burst_' + isa + '.c', 'tx/burst_' + isa + '.c',
                c_args: [cflags, flags],
                dependencies: [static_rte_ethdev, ext_deps],
                include_directories: includes,
                pic: true).extract_all_objects(recursive: false)
    endforeach
endif
