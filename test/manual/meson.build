# SPDX-License-Identifier: BSD-3-Clause

foreach name: ['pages', 'examples']
    test('manual-' + name, tap, protocol: 'tap',
            args: [pytest, files('test_' + name + '.py')],
            env: test_env,
            depends: test_depends,
            suite: ['manual', 'plain'],
            timeout: 600)
endforeach
