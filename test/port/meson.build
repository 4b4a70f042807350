# SPDX-License-Identifier: BSD-3-Clause

with_hugepages = find_program('with-hugepages')

harness_deps = [driver_dep, cmocka_dep, sim_control_dep]
harness_lib = static_library('harness',
        'harness/frame.c',
        'harness/log.c',
        'harness/mapped.c',
        'harness/pool.c',
        'harness/port.c',
        'harness/run.c',
        'harness/tsan.c',
        dependencies: harness_deps)
harness_dep = declare_dependency(
        include_directories: 'harness',
        link_with: harness_lib,
        dependencies: harness_deps)

# Each program runs under each list of the model's options. ConnectX-4 has no striding.
cx4 = ['--nic', 'cx4']
cx6 = ['--nic', 'cx6']
port_tests = {
    'binding': {'models': {
        '': ['--ports', '6', '--numa-node', '1', '--infiniband', '2', '--foreign', '3',
                '--no-permission', '4', '--no-device-node', '5'],
        'no_device': ['--ports', '0'],
    }},
    'buffers': {},
    'claims': {'suites': ['tsan']},
    # LeakSanitizer must see the dynamic linker, not the interposer, as malloc's caller.
    'failures': {
        'models': {'': [], 'write': ['--uverbs', 'write']},
        'sources': ['allocations.c'],
        'c_args': ['-foptimize-sibling-calls'],
    },
    'faults': {'models': {'': [], 'cx4': cx4}},
    'life': {'models': {'': [], 'cx4': cx4}},
    'memory': {'models': {'': [], 'cx4': cx4}, 'hugepages': '96'},
    'mp2mr': {},
    'odd_packets': {'models': {'': [], 'cx4': cx4}},
    'random_calls': {},
    'registry': {},
    'registry_property': {},
    'removal': {},
    'stretches': {'hugepages': '64'},
    'telemetry': {'dependencies': dependency('jansson')},
    'threads': {'suites': ['tsan']},
    'traffic': {'models': {'': [], 'cx4': cx4, 'cx6': cx6}},
    'variants': {'models': {'': [], 'cx4': cx4}},
    'wrap': {'suites': ['plain']},
}
port_env = test_env
port_env.append('TSAN_OPTIONS', 'suppressions="@0@/tsan.supp"'.format(meson.current_source_dir()))
port_programs = {}
foreach name, options: port_tests
    program = executable('test_' + name, 'test_' + name + '.c', options.get('sources', []),
            dependencies: [harness_dep, options.get('dependencies', [])],
            c_args: options.get('c_args', []),
            export_dynamic: true)
    port_programs += {name: program}
    settings = {
        'env': port_env,
        'depends': test_depends,
        'timeout': 180,
    }
    foreach label, model: options.get('models', {'': []})
        test(label == '' ? name : name + '_' + label, sim,
                args: [model, '--', program, label == 'cx4' ? '!*[striding]' : []],
                suite: ['port', options.get('suites', []), label in ['cx6', 'write'] ? 'plain' : []],
                kwargs: settings)
    endforeach
    if 'hugepages' in options
        test(name + '_hugepages', with_hugepages,
                args: [options['hugepages'], sim, '--', program],
                suite: 'port',
                kwargs: settings)
    endif
endforeach
