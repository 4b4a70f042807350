# SPDX-License-Identifier: BSD-3-Clause

both_interfaces = {'cx5': {}, 'cx5-write': write}
programs = {
    'claims': {'runs': {'cx5': {}}},
    'costs': {'runs': {'cx5': {}}},
    'edits': {'runs': {'cx5': {}}},
    'filters': {'runs': cx4_and_cx5},
    'groups': {'runs': {'cx5': {}}},
    'keeping': {'runs': {'cx5': {}}},
    'kernels': {'runs': {
        'bond': {'model': ['--host', 'bond']},
        'switchdev': {'model': ['--host', 'switchdev'], 'suites': 'native'},
        'cx5-write': write,
        'no-flex-parser': {'model': ['--quirk', 'no-flex-parser']},
        'no-multi-path-tirs': {'model': ['--quirk', 'no-multi-path-tirs']},
    }},
    'matching': {'runs': {'cx5': {}}},
    'refusals': {'runs': both_interfaces},
    'rivals': {'runs': {'cx5': {}}},
    'rss': {'runs': cx4_and_cx5},
    'rules': {'runs': both_interfaces},
    'sharing': {'runs': cx4_and_cx5},
    'template': {'sources': files('../support/allocations.c'),
        'c_args': '-foptimize-sibling-calls'},
    'vlans': {'runs': {'cx5': {}}},
}

executable('flow_insertion', 'flow_insertion.c', dependencies: harness_dep)
executable('steering_scale', 'steering_scale.c', dependencies: harness_dep)
