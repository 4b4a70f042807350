# SPDX-License-Identifier: BSD-3-Clause

programs = {
    'hotplug': {'runs': {'': four_ports}},
    'slips': {'dependencies': driver_internal_dep},
}

test('pci-variable', tap, protocol: 'tap',
        args: [with_hugepages.full_path(), '128', sim, '--', pytest, files('test_variable.py')],
        env: stock_env,
        depends: [test_depends, driver_archive],
        suite: ['pci', 'plain'],
        timeout: 600)
