"""Turns the results of the benchmarks into files, and those into the manual."""
