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
foreach source: run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/$MESON_SUBDIR" && ls */*.c', check: true).stdout().split()
    x86 = source.endswith('_avx2.c') or source.endswith('_avx512.c') or source.endswith('_sse.c')
    if x86 ? arch_subdir == 'x86' : not source.endswith('_neon.c') or arch_subdir == 'arm'
        sources += files(source)
    endif
endforeach

# A burst reads the lcore id, which would otherwise cost a call in a shared build.
cflags += ['-ftls-model=initial-exec']
# GCC's packing of neighbouring scalar stores costs the bursts more than it saves.
cflags += cc.get_supported_arguments('-fno-tree-slp-vectorize')
# Tuned for DPDK's baseline CPU, GCC would split each unaligned AVX2 access in two.
if arch_subdir == 'x86'
    cflags += ['-mtune=haswell']
endif
