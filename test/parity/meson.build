# SPDX-License-Identifier: BSD-3-Clause

# The driver beside net_mlx5, whose recent releases cannot do without the ioctl interface.
ioctl = {'': {'model': ['--uverbs', 'ioctl']}}
programs = {
    'limits': {'runs': ioctl},
    'traffic': {'runs': {
        'cx4': {'model': ['--nic', 'cx4', '--uverbs', 'ioctl']},
        'cx5': {'model': ['--nic', 'cx5', '--uverbs', 'ioctl']},
        'cx6': {'model': ['--nic', 'cx6', '--uverbs', 'ioctl']},
    }},
}
