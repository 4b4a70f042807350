# SPDX-License-Identifier: BSD-3-Clause

foreach name: ['args', 'lookup']
    test(name, executable('test_' + name, 'test_' + name + '.c',
                    dependencies: [driver_internal_dep, cmocka_dep]),
            env: test_env,
            suite: 'unit')
endforeach
