# SPDX-License-Identifier: BSD-3-Clause

# Each folder sets `sources`, `deps` (dependency objects) and, if it needs them, `cflags`.
summaries = {
    'sim': 'run a program against modelled mlx5 NICs',
    'doctor': 'say whether this machine is ready for rdmapmd',
    'perf': 'measure packet rates on any DPDK port',
}
help2man = find_program('help2man', required: false)
apps = {}
app_targets = []
foreach app, summary: summaries
    sources = []
    deps = []
    cflags = []
    subdir(app)
    apps += {app: executable('rdmapmd-' + app, sources,
            c_args: cflags,
            dependencies: deps,
            install: true,
            install_rpath: plugin_dir)}
    if help2man.found() and meson.can_run_host_binaries() and get_option('b_sanitize') == 'none'
        custom_target(app + '-man',
                output: 'rdmapmd-' + app + '.1',
                command: [help2man, '--no-info', '--no-discard-stderr',
                        '--name', summary, '--source', 'rdmapmd',
                        '--version-string', meson.project_version(), '-o', '@OUTPUT@', apps[app]],
                install: true,
                install_dir: get_option('mandir') / 'man1')
    endif
    app_targets += apps[app]
endforeach
app_targets += sim_libs
alias_target('apps', app_targets)
