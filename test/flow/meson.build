# SPDX-License-Identifier: BSD-3-Clause

# For each program, the models that it runs on. A model's name tells the program what to expect.
flow_programs = {}
foreach topic, flow_models: {
    'matching': {'cx5': []},
    'keeping': {'cx5': []},
    'vlans': {'cx5': [], 'cx5-write': ['--uverbs', 'write']},
    'claims': {'cx5': []},
    'rivals': {'cx5': []},
    'kernels': {
        'bond': ['--host', 'bond'],
        'switchdev': ['--host', 'switchdev'],
        'cx5-write': ['--uverbs', 'write'],
        'old-kernel': ['--quirk', 'old-kernel'],
        'no-flex-parser': ['--quirk', 'no-flex-parser'],
        'no-multi-path-tirs': ['--quirk', 'no-multi-path-tirs'],
    },
}
    program = executable('test_' + topic, 'test_' + topic + '.c',
            dependencies: features_dep, export_dynamic: true)
    flow_programs += {topic: program}
    foreach name, options: flow_models
        test('flow-@0@-@1@'.format(topic, name), sim,
                args: options + ['--', 'env', 'MODEL=' + name, program],
                env: test_env, depends: test_depends, suite: 'flow', timeout: 300)
    endforeach
endforeach

executable('steering_scale', 'steering_scale.c', dependencies: features_dep)
