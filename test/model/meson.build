# SPDX-License-Identifier: BSD-3-Clause

# The C programs break one rule of the device at a time, through bare verbs.
rig_deps = [dependency('libmnl', include_type: 'system'), cmocka_dep,
        verbs_dep, mlx5_dep, threads_dep, sim_control_dep, craft_dep]
rig = static_library('rig', 'rig.c', dependencies: rig_deps)

both_interfaces = {'ioctl': ['--uverbs', 'ioctl'], 'write': ['--uverbs', 'write']}
model_programs = {
        'memory': both_interfaces,
        'send': both_interfaces,
        'receive': both_interfaces,
        'steering': both_interfaces,
        'faults': both_interfaces,
        'removal': both_interfaces,
        'processes': both_interfaces,
        'edits': {'ioctl': ['--uverbs', 'ioctl']},
        'timing': {'cx7': ['--uverbs', 'ioctl', '--nic', 'cx7']},
        'import': {'ioctl': ['--uverbs', 'ioctl']},
        'threads': {'ioctl': ['--uverbs', 'ioctl']},
        'cx4': {'ioctl': ['--uverbs', 'ioctl', '--nic', 'cx4']},
        'hosts': {
            'switchdev': ['--host', 'switchdev', '--uverbs', 'ioctl',
                    '--', 'env', 'GROUP=switchdev'],
            'blind': ['--host', 'switchdev', '--quirk', 'blind-vport-tag', '--uverbs', 'ioctl',
                    '--', 'env', 'GROUP=blind'],
            'many-vports': ['--host', 'switchdev', '--empty-vports', '300',
                    '--', 'env', 'GROUP=many_vports'],
            'bond': ['--host', 'bond', '--', 'env', 'GROUP=bond'],
            'dual-port': ['--host', 'dual-port', '--', 'env', 'GROUP=dual_port'],
            'usual': ['--', 'env', 'GROUP=usual'],
            'quirks': ['--quirk', 'no-devx,no-multi-path-tirs,no-raw-clock,no-rdma-netlink',
                    '--quirk', 'strict-sq-state,own-address-loopback', '--', 'env', 'GROUP=quirks'],
        },
        'interface': {
            'trusted': ['--vf', 'trusted'],
            'untrusted': ['--vf', 'untrusted', '--', 'env', 'VF_TRUST=untrusted'],
        },
}
model_executables = []
foreach name, runs: model_programs
    program = executable('test_' + name, 'test_' + name + '.c',
            link_with: rig,
            dependencies: rig_deps)
    model_executables += program
    foreach variant, options: runs
        test('model-@0@-@1@'.format(name, variant), tap, protocol: 'tap',
                args: [sim] + options + [program],
                env: test_env,
                depends: test_depends,
                suite: name == 'threads' ? ['model', 'tsan'] : ['model'])
    endforeach
endforeach

# The Python tests run stock programs, which gain little from a sanitizer.
offender = executable('offender', 'offender.c', link_with: rig, dependencies: rig_deps)
foreach name: ['launcher', 'witnesses']
    test('model-' + name, tap, protocol: 'tap',
            args: [pytest, files('test_' + name + '.py')],
            env: test_env,
            depends: test_depends + [offender, model_executables],
            suite: ['model', 'plain'],
            timeout: 300)
endforeach
test('model-secondary', tap, protocol: 'tap',
        args: [with_hugepages.full_path(), '48', pytest, files('test_secondary.py')],
        env: test_env,
        depends: test_depends,
        suite: ['model', 'plain'],
        timeout: 300)
