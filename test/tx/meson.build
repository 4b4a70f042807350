# SPDX-License-Identifier: BSD-3-Clause

# A case's label may name the NIC that it needs.
on_cx5 = {'cases': '!*[cx4*'}
on_cx4 = {'cases': '!*[cx5*'}
on_both = {'cx5': on_cx5, 'cx4': cx4 + on_cx4}
programs = {
    'bursts': {'runs': on_both},
    'bus': {},
    'control': {'runs': {
        'cx5': on_cx5,
        'cx4': cx4_write + on_cx4,
        'strict-sq-state': on_cx5 + {'model': ['--quirk', 'strict-sq-state']},
    }},
    'freeing': {'runs': {'cx5': on_cx5}},
    'limits': {'runs': on_both},
    'offloads': {'runs': each_nic},
    'timing': {'runs': {
        'cx7': {'model': ['--nic', 'cx7']},
        'cx6': cx6 + {'cases': '!*[cx7*'},
        'no-devx': {'model': ['--nic', 'cx7', '--quirk', 'no-devx'], 'cases': '!*[cx7*'},
    }},
    'tunnels': {'runs': on_both},
}
