# SPDX-License-Identifier: BSD-3-Clause

features_dep = declare_dependency(
        include_directories: 'support',
        link_with: static_library('features',
                'support/craft.c',
                'support/kernel.c',
                'support/match_cases.c',
                'support/observe.c',
                'support/pair.c',
                'support/rule.c',
                'support/traffic.c',
                dependencies: harness_dep),
        dependencies: [harness_dep, cc.find_library('dl')])

# A model: the launcher's options. cx4 comes with a kernel that lacks the ioctl interface.
models = {
    'cx4': ['--nic', 'cx4', '--uverbs', 'write'],
    'cx5': ['--nic', 'cx5', '--uverbs', 'ioctl'],
    'cx5-write': ['--nic', 'cx5', '--uverbs', 'write'],
    'cx6': ['--nic', 'cx6', '--uverbs', 'ioctl'],
}
foreach trust: ['trusted', 'untrusted']
    models += {trust: ['--vf', trust, '--no-hw-counters', '--only-caps', 'net_raw,ipc_lock']}
endforeach

feature_programs = []
foreach topic, names: {
    'capabilities': ['cx4', 'cx5', 'cx6'],
    'differential': ['cx4', 'cx5', 'cx6'],
    'filters': ['cx4', 'cx5'],
    'flow': ['cx5', 'cx5-write'],
    'flow_refusals': ['cx5', 'cx5-write'],
    'link': ['cx4', 'cx5'],
    'pod': ['trusted', 'untrusted'],
    'queues': ['cx4', 'cx5'],
    'rss': ['cx4', 'cx5'],
    'rx_offloads': ['cx4', 'cx5', 'cx6'],
    'sharing': ['cx4', 'cx5'],
    'stats': ['cx4', 'cx5'],
    'tx_offloads': ['cx4', 'cx5', 'cx6'],
}
    program = executable('test_' + topic, 'test_' + topic + '.c',
            dependencies: features_dep, export_dynamic: true)
    feature_programs += program
    foreach name: names
        # The model's name tells the program what to expect of it.
        command = ['env', 'MODEL=' + name, program]
        # Recent releases of net_mlx5 cannot do without the ioctl interface.
        options = models[name] + (topic == 'differential' ? ['--uverbs', 'ioctl'] : [])
        test(topic + '-' + name, sim, args: options + ['--'] + command,
                env: test_env, depends: test_depends, suite: 'features', timeout: 300)
    endforeach
endforeach

executable('flow_insertion', 'flow_insertion.c', dependencies: features_dep)
