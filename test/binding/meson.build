# SPDX-License-Identifier: BSD-3-Clause

# How a port is bound, what it shows an operator, and control calls from several threads.
foreach name, suites: {'hotplug': [], 'control_threads': ['tsan'], 'diagnosis': []}
    test(name, sim,
            args: ['--ports', '4', '--numa-node', '0', '--',
                    executable('test_' + name, 'test_' + name + '.c',
                            c_args: '-DTRACE_BURSTS=@0@'.format(get_option('trace_bursts').to_int()),
                            dependencies: harness_dep,
                            export_dynamic: true)],
            env: port_env,
            depends: test_depends,
            suite: ['binding', suites],
            timeout: 180)
endforeach

test('variable', with_hugepages,
        args: ['128', sim, '--', python.full_path(), pytest_args, files('test_variable.py')],
        env: stock_env,
        depends: [test_depends, driver_archive],
        suite: ['binding', 'plain'],
        timeout: 600)
