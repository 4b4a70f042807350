# SPDX-License-Identifier: BSD-3-Clause

# The sanitizers' extra instructions would make single-stepping take minutes, hence 'plain'.
rx_programs = {}
foreach name, options: {
    'completions': {},
    'interleaving': {'suites': ['plain'], 'dependencies': driver_internal_dep},
    'limits': {},
    'setup': {},
    'sleeping': {},
    'split': {},
}
    program = executable('test_' + name, 'test_' + name + '.c',
            dependencies: [features_dep, options.get('dependencies', [])], export_dynamic: true)
    rx_programs += {name: program}
    test('rx-' + name, sim, args: ['--', program], env: test_env, depends: test_depends,
            suite: ['rx', options.get('suites', [])], timeout: 180)
endforeach

program = executable('test_lending', 'test_lending.c', '../process/remote.c',
        dependencies: harness_dep, export_dynamic: true)
test('rx-lending', with_hugepages, args: ['32', sim, '--', program], env: test_env,
        depends: test_depends, suite: 'rx', timeout: 180)
