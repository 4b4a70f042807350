# SPDX-License-Identifier: BSD-3-Clause

# What the folders below share.
#   test('name', sim, args: ['--', program], env: test_env, depends: test_depends)
#   test('name', python, args: pytest_args + files('test_x.py'), env: test_env, ...)
sim = apps['sim']
test_depends = app_targets + driver_lib
pytest_args = ['-m', 'pytest', '-q', '-ra', '-p', 'no:cacheprovider']

test_env = environment({
        'RDMAPMD_SOURCE': meson.project_source_root(),
        'RDMAPMD_BUILD': meson.project_build_root(),
        'RDMAPMD_SIM': meson.project_build_root() / 'app/rdmapmd-sim',
        # For -d. EAL takes no path below a world-writable directory, where a checkout may be.
        'RDMAPMD_DRIVER': 'librte_net_rdmapmd.so',
        'RDMAPMD_SANITIZER_RUNTIME': sanitizer_runtime,
        'PYTHONDONTWRITEBYTECODE': '1',
        'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
        'TSAN_OPTIONS': 'halt_on_error=1',
})
test_env.prepend('LD_LIBRARY_PATH', meson.project_build_root() / 'drivers/net/rdmapmd')
test_env.prepend('PYTHONPATH', meson.current_source_dir())

subdir('unit')
subdir('model')
subdir('port')
subdir('features')
subdir('rx')
subdir('tx')
subdir('flow')
subdir('process')
subdir('hosts')
subdir('witness')
subdir('stock')
subdir('binding')
subdir('tools')
subdir('manual')
subdir('fuzz')
subdir('soak')
subdir('kernel')
subdir('differential')
