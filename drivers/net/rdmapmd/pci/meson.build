# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        'pci.c',
        'variable.c',
)
