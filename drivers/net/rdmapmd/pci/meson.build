# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'entries.c',
        'pci.c',
        'variable.c',
)
