# SPDX-License-Identifier: BSD-3-Clause

programs = {
    'cable': {'runs': {'pf': {}}},
    'clock': {'runs': {
        'cx5': {},
        'cx6': cx6,
        'no-raw-clock': {'model': ['--quirk', 'no-raw-clock']},
    }},
    'diagnosis': {
        'runs': {'': four_ports},
        'c_args': '-DTRACE_BURSTS=@0@'.format(get_option('trace_bursts').to_int()),
    },
    # LeakSanitizer must see the dynamic linker, not the interposer, as malloc's caller.
    'failures': {
        'runs': {'': {}, 'write': write + {'suites': 'plain'}},
        'sources': files('../support/allocations.c'),
        'c_args': '-foptimize-sibling-calls',
    },
    'info': {'runs': each_nic},
    'life': {'runs': {'': {}, 'cx4': cx4}},
    'link': {'runs': cx4_and_cx5},
    'queues': {'runs': cx4_and_cx5},
    'random_calls': {},
    'stats': {'runs': cx4_and_cx5},
    'telemetry': {'dependencies': jansson_dep},
    'threads': {'runs': {'': four_ports + {'suites': 'tsan'}}},
}
