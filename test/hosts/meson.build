# SPDX-License-Identifier: BSD-3-Clause

# For each program, the models that it runs on. A model's name tells the program what to expect.
host_programs = {}
foreach topic, host_models: {
    'hosts': {
        'pf': [],
        'trusted-vf': ['--host', 'trusted-vf'],
        'untrusted-vf': ['--host', 'untrusted-vf'],
        'switchdev': ['--host', 'switchdev'],
        'bond': ['--host', 'bond'],
        'sf': ['--host', 'sf'],
        'dual-port': ['--host', 'dual-port'],
        'high-port': ['--host', 'switchdev', '--empty-vports', '300'],
        'no-netlink': ['--quirk', 'no-rdma-netlink'],
        'switchdev-no-netlink': ['--host', 'switchdev', '--quirk', 'no-rdma-netlink'],
    },
    'open': {'pf': []},
    'settings': {'pf': []},
    'cable': {'pf': []},
    'clock': {
        'cx5': [],
        'cx6': ['--nic', 'cx6'],
        'no-raw-clock': ['--quirk', 'no-raw-clock'],
        'old-kernel': ['--quirk', 'old-kernel'],
    },
}
    program = executable('test_' + topic, 'test_' + topic + '.c',
            dependencies: features_dep, export_dynamic: true)
    host_programs += {topic: program}
    foreach name, options: host_models
        test('@0@-@1@'.format(topic, name), sim,
                args: options + ['--', 'env', 'MODEL=' + name, program],
                env: test_env, depends: test_depends, suite: 'hosts', timeout: 300)
    endforeach
endforeach
