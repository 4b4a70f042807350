# SPDX-License-Identifier: BSD-3-Clause

# libFuzzer needs clang, whichever compiler builds the rest. Clang compiles the targets and the
# parsers with its own sanitizers; the rest of the driver comes from the ordinary build.
if get_option('b_sanitize') != 'none' or get_option('driver_coverage')
    subdir_done()
endif
clang = find_program('clang', required: false)
if not clang.found() or not fs.exists(run_command(clang,
        '-print-file-name=libclang_rt.fuzzer-@0@.a'.format(host_machine.cpu_family()),
        check: false).stdout().strip())
    test('fuzz', find_program('sh'), args: ['-c', 'echo "SKIPPED: no libFuzzer"; exit 77'],
            suite: ['fuzz', 'plain'])
    subdir_done()
endif

pkgconf = find_program('pkg-config')
root = meson.project_source_root()
fuzz_flags = ['-O1', '-g', '-fsanitize=fuzzer,address,undefined', '-fno-sanitize=alignment',
        '-fno-sanitize-recover=all']
fuzz_compile = generator(clang,
        output: '@BASENAME@.o',
        depfile: '@BASENAME@.d',
        arguments: [fuzz_flags, sdk_args, '-D_GNU_SOURCE', '-DALLOW_EXPERIMENTAL_API',
                run_command(pkgconf, '--cflags', 'libdpdk', check: true).stdout().split(),
                '-I' + root / 'drivers/net/rdmapmd', '-I' + root / 'app/sim',
                '-I' + root / 'test/support',
                '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
fuzz_libs = run_command(pkgconf, '--libs', 'libdpdk', 'libmlx5', 'libibverbs', 'libmnl', 'cmocka',
        check: true).stdout().split() + ['-lrte_bus_vdev', '-lrte_bus_pci',
        '-Wl,-rpath,$ORIGIN/../../app/sim']

# For each target: the driver's files that it explores, and how many inputs a test run tries.
fuzzers = {
    'devargs': [['port/args.c', 'os/number.c'], 200000],
    'size': [['os/number.c'], 50000],
    'flow': [['flow/flow.c', 'flow/action.c', 'flow/edit.c', 'flow/pattern.c', 'flow/plan.c',
            'flow/rss.c', 'flow/share.c', 'flow/slot.c', 'nic/match.c', 'nic/rule.c', 'ethdev/vdev.c'], 30000],
    'request': [['secondary/request.c', 'ethdev/vdev.c'], 50000],
}
foreach name, plan: fuzzers
    inputs = files('fuzz_' + name + '.c', '../support/craft.c')
    foreach source: plan[0]
        inputs += files('../../drivers/net/rdmapmd' / source)
    endforeach
    fuzzer = custom_target('fuzz_' + name,
            input: [fuzz_compile.process(inputs), harness_lib, driver_static, sim_lib],
            output: 'fuzz_' + name,
            command: [clang, fuzz_flags, '@INPUT@', fuzz_libs, '-o', '@OUTPUT@'],
            build_by_default: true)
    test('fuzz_' + name, sim,
            args: ['--ports', '4', '--', fuzzer, '-seed=1', '-runs=@0@'.format(plan[1]), '-max_len=128',
                    '-verbosity=0', '-print_funcs=0', '-detect_leaks=0',
                    # The usual status after a crash is 77, which meson counts as skipped.
                    '-error_exitcode=1',
                    '-dict=' + meson.current_source_dir() / 'words.dict'],
            env: test_env,
            depends: test_depends,
            suite: ['fuzz', 'plain'],
            timeout: 180)
endforeach
