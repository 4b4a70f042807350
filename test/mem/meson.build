# SPDX-License-Identifier: BSD-3-Clause

programs = {
    'gate': {'runs': {'': {'suites': 'tsan'}}},
    'lookup': {'unit': true},
    'memory': {'runs': {'': {}, 'cx4': cx4, 'hugepages': {'hugepages': '96'}}},
    'mp2mr': {},
    'registry': {},
    'registry_property': {},
    'stretches': {'runs': {'': {}, 'hugepages': {'hugepages': '64'}}},
    'threads': {'runs': {'': {'suites': 'tsan'}}},
}

executable('mr_scale', 'mr_scale.c', dependencies: harness_dep, export_dynamic: true)
