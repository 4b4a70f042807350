# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# Sourced by the scripts beside it. Changes to the top of the checkout.

set -euo pipefail
script=$(realpath "$0")
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The distribution's Python has the modules that its packages brought; one first on PATH may not.
python=/usr/bin/python3
[[ -x $python ]] || python=python3
export PYTHONDONTWRITEBYTECODE=1
PATH=$PATH:/usr/sbin:/sbin
# shellcheck disable=SC2034 # The scripts use it.
cache=${XDG_CACHE_HOME:-${HOME:-$PWD/build}/.cache}/rdmapmd

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# Print the comment at the top of the running script.
usage() {
	sed -n '4,/^$/s/^# \?//p' "$script"
}

bad_usage() {
	usage >&2
	exit 2
}

# common_options ARGUMENT...: answer --help and --version.
common_options() {
	case ${1:-} in
	-h | --help) usage ;;
	--version) sed -n "s/^ *version: '\(.*\)',\$/${0##*/} (rdmapmd) \1/p" meson.build ;;
	*) return 0 ;;
	esac
	exit 0
}

as_root() {
	if ((EUID)); then
		command -v sudo >/dev/null || die "this needs root, and there is no sudo: $*"
		sudo "$@"
	else
		"$@"
	fi
}

# quietly COMMAND...: show the command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) || {
		echo "$output" >&2
		return 1
	}
}

# configure DIR [MESON_OPTION...]
configure() {
	local dir=$1
	shift
	if [[ ! -f $dir/build.ninja ]]; then
		quietly meson setup "$dir" "$@"
	elif (($#)); then
		quietly meson configure "$dir" "$@"
	fi
}
