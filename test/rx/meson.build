# SPDX-License-Identifier: BSD-3-Clause

programs = {
    'buffers': {},
    'completions': {},
    # The sanitizers' extra instructions would make single-stepping take minutes.
    'interleaving': {'runs': {'': {'suites': 'plain'}}, 'dependencies': driver_internal_dep},
    'lending': {'runs': {'': {'hugepages': '32', 'suites': 'native'}}},
    'limits': {},
    'offloads': {'runs': each_nic},
    'setup': {},
    'sleeping': {},
    'split': {},
}
