#!/usr/bin/env bash
# How long a user's test file, with ACS and the simulator, takes to compile. Its doctest main is
# built apart, as it is in any project with more than one test file.
source bench/support/compare.sh

grep -v DOCTEST_CONFIG_IMPLEMENT examples/test_your_tool.cpp >"$work/test.cpp"
for compiler in g++ clang++-19; do
  command -v $compiler >/dev/null || continue
  measure "a test file, $compiler" "$compiler -std=c++20 -Iinclude -c $work/test.cpp -o $work/test.o"
done
