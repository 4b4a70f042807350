# SPDX-License-Identifier: BSD-3-Clause

programs = {
    'hotplug': {'runs': {'': four_ports}},
    'slips': {'dependencies': driver_internal_dep},
}

test('pci-variable', with_hugepages,
        args: ['128', sim, '--', python.full_path(), pytest_args, files('test_variable.py')],
        env: stock_env,
        depends: [test_depends, driver_archive],
        suite: ['pci', 'plain'],
        timeout: 600)
