# shellcheck shell=bash
# Sourced by each check, which `./dev lint` runs from the project's root.
set -euo pipefail

# sources PATTERN...: the project's files, committed or not, NUL-separated.
sources() { git ls-files -z --cached --others --exclude-standard --deduplicate -- "$@"; }

# in_parallel COMMAND...: runs it once for each NUL-separated argument on standard input.
in_parallel() { xargs -0 -r -n 1 -P "${JOBS:-$(nproc)}" "$@"; }

# The compiler as a user would call it, with the include paths of the configured build.
# shellcheck disable=SC2034  # used by the checks
compiler=(clang++-19 -std=c++20 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror
  "@${PCIEKIT_BUILD:-build/clang}/library.flags")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
