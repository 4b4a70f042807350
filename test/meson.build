# SPDX-License-Identifier: BSD-3-Clause

# What the folders below share.
#   test('name', tap, protocol: 'tap', args: [sim, '--', program], env: test_env, ...)
#   test('name', tap, protocol: 'tap', args: [pytest, files('test_x.py')], env: test_env, ...)
tap = find_program('support/tap.py')
sim = apps['sim']
test_depends = app_targets + driver_lib
pytest = [python.full_path(), '-m', 'pytest', '-q', '-rap', '-p', 'no:cacheprovider']

test_env = environment({
        'RDMAPMD_SOURCE': meson.project_source_root(),
        'RDMAPMD_BUILD': meson.project_build_root(),
        'RDMAPMD_SIM': meson.project_build_root() / 'app/rdmapmd-sim',
        # For -d. EAL takes no path below a world-writable directory, where a checkout may be.
        'RDMAPMD_DRIVER': 'librte_net_rdmapmd.so',
        'RDMAPMD_SANITIZER_RUNTIME': sanitizer_runtime,
        'PYTHONDONTWRITEBYTECODE': '1',
        'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
        'TSAN_OPTIONS': 'halt_on_error=1',
})
test_env.prepend('LD_LIBRARY_PATH', meson.project_build_root() / 'drivers/net/rdmapmd')
test_env.prepend('PYTHONPATH', meson.current_source_dir())

subdir('support')
subdir('model')
subdir('stock')

# The driver's tests are filed as the driver is. Each folder sets `programs`, whose entry NAME is
# FOLDER/test_NAME.c. That is built as test/FOLDER-NAME, with these keys, all optional:
#   sources, dependencies, c_args   what else the program needs
#   unit    it calls the driver's internal functions, and needs no model
#   runs    by label, which the program finds in $MODEL. The test is FOLDER-NAME-LABEL, with:
#     model       options of rdmapmd-sim
#     cases       a pattern for the cases to run; after a "!", for those to leave out
#     hugepages   how many to reserve
#     suites      'plain' is never sanitized, 'tsan' also runs under TSan, and 'native' starts a
#                 program or uses RDMA netlink, which qemu-aarch64 cannot
cx4 = {'model': ['--nic', 'cx4'], 'cases': '!*[striding]'}
cx6 = {'model': ['--nic', 'cx6']}
write = {'model': ['--uverbs', 'write']}
cx4_write = {'model': ['--nic', 'cx4', '--uverbs', 'write']}
cx4_and_cx5 = {'cx4': cx4_write, 'cx5': {'model': ['--uverbs', 'ioctl']}}
each_nic = cx4_and_cx5 + {'cx6': cx6}
four_ports = {'model': ['--ports', '4', '--numa-node', '0']}

driver_tests = {}
foreach folder: ['mem', 'rx', 'tx', 'bursts', 'port', 'flow', 'steering', 'secondary', 'ethdev',
        'pci', 'parity']
    subdir(folder)
    foreach topic, spec: programs
        name = folder + '-' + topic
        unit = spec.get('unit', false)
        program = executable(name, folder / 'test_' + topic + '.c', spec.get('sources', []),
                dependencies: [unit ? [driver_internal_dep, cmocka_dep] : harness_dep,
                        spec.get('dependencies', [])],
                c_args: spec.get('c_args', []),
                export_dynamic: true)
        driver_tests += {name: program}
        foreach label, run: spec.get('runs', {'': {}})
            command = ['env', 'MODEL=' + label, program, run.get('cases', [])]
            if not unit
                command = [sim, run.get('model', []), '--', command]
            endif
            if 'hugepages' in run
                command = [with_hugepages.full_path(), run['hugepages'], command]
            endif
            test(label == '' ? name : name + '-' + label, tap, protocol: 'tap',
                    args: command,
                    env: test_env,
                    depends: unit ? [] : test_depends,
                    suite: [folder, 'driver', run.get('suites', [])],
                    timeout: 300)
        endforeach
    endforeach
endforeach
driver_test_programs = []
foreach name, program: driver_tests
    driver_test_programs += program
endforeach

subdir('witness')
subdir('tools')
subdir('manual')
subdir('fuzz')
subdir('soak')
subdir('kernel')
subdir('differential')
