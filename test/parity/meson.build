# SPDX-License-Identifier: BSD-3-Clause

# The driver beside net_mlx5, whose recent releases cannot do without the ioctl interface.
ioctl = {'': {'model': ['--uverbs', 'ioctl']}}
page = files('page.c')
programs = {
    'calls': {
        'sources': [page, files('calls.c', 'look.c', '../support/allocations.c')],
        # LeakSanitizer must see the dynamic linker, not the interposer, as malloc's caller.
        'c_args': '-foptimize-sibling-calls',
        'runs': ioctl,
    },
    'devargs': {'sources': page, 'runs': {
        '': {'model': ['--uverbs', 'ioctl', '--ports', '8']},
        'bond': {'model': ['--host', 'bond']},
    }},
    'differences': {'sources': page, 'runs': ioctl},
    'limits': {'runs': ioctl},
    'mbufs': {'runs': ioctl},
    'pools': {'runs': ioctl},
    'rules': {'runs': ioctl},
    'truth': {'runs': {'cx4': cx4, 'cx5': {}}},
    'traffic': {'runs': {
        'cx4': {'model': ['--nic', 'cx4', '--uverbs', 'ioctl']},
        'cx5': {'model': ['--nic', 'cx5', '--uverbs', 'ioctl']},
        'cx6': {'model': ['--nic', 'cx6', '--uverbs', 'ioctl']},
    }},
}
