# SPDX-License-Identifier: BSD-3-Clause

# What holds for every burst function, in both directions.
programs = {
    'faults': {'runs': {
        '': {},
        'cx4': cx4,
        # The other reading of firmware, which refuses the stale state that Linux names after an error.
        'strict-sq-state': {
            'model': ['--quirk', 'strict-sq-state'],
            'cases': '*tx_queue*[avx2]',
            'suites': 'plain',
        },
    }},
    'odd_packets': {'runs': {'': {}, 'cx4': cx4}},
    'traffic': {'runs': {'': {}, 'cx4': cx4, 'cx6': cx6 + {'suites': 'plain'}}},
    'variants': {'runs': {'': {}, 'cx4': cx4}},
    'wrap': {'runs': {'': {'suites': 'plain'}}},
}
