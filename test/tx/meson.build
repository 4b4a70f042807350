# SPDX-License-Identifier: BSD-3-Clause

# For each program, the models that it runs on. A case's label may name the NIC that it needs.
tx_programs = {}
foreach topic, tx_models: {
    'bursts': {'cx5': [], 'cx4': ['--nic', 'cx4']},
    'freeing': {'cx5': []},
    'limits': {'cx5': [], 'cx4': ['--nic', 'cx4']},
    'tunnels': {'cx5': [], 'cx4': ['--nic', 'cx4']},
    'control': {
        'cx5': [],
        'cx4': ['--nic', 'cx4', '--uverbs', 'write'],
        'strict-sq-state': ['--quirk', 'strict-sq-state'],
    },
}
    program = executable('test_' + topic, 'test_' + topic + '.c',
            dependencies: features_dep, export_dynamic: true)
    tx_programs += {topic: program}
    foreach name, options: tx_models
        test('tx-@0@-@1@'.format(topic, name), sim,
                args: options + ['--', program, name == 'cx4' ? '!*[cx5*' : '!*[cx4*'],
                env: test_env, depends: test_depends, suite: 'tx', timeout: 300)
    endforeach
endforeach
