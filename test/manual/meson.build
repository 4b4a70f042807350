# SPDX-License-Identifier: BSD-3-Clause

foreach name: ['pages', 'examples']
    test('manual-' + name, python,
            args: pytest_args + files('test_' + name + '.py'),
            env: test_env,
            depends: test_depends,
            suite: ['manual', 'plain'],
            timeout: 600)
endforeach
