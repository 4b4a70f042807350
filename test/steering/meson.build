# SPDX-License-Identifier: BSD-3-Clause

# Steering, held to an interpreter of its meaning.
steering_hosts = {}
foreach host: ['pf', 'trusted-vf', 'untrusted-vf', 'switchdev', 'bond', 'sf']
    steering_hosts += {host: {'model': ['--host', host]}}
endforeach
programs = {
    'growth': {},
    'stories': {
        'sources': files(
            'change.c', 'draw.c', 'hearing.c', 'meaning.c', 'offer.c', 'perform.c', 'samples.c',
            'turns.c',
        ),
        'runs': steering_hosts,
    },
}
