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
foreach folder: ['os', 'nic', 'mem', 'rx', 'tx', 'port', 'flow', 'secondary', 'ethdev', 'pci']
    subdir(folder)
endforeach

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
                dependencies: [static_rte_ethdev, static_rte_pci, ext_deps],
                include_directories: includes,
                pic: true).extract_all_objects(recursive: false)
    endforeach
endif
