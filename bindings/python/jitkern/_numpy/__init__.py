"""NumPy's functions on the values of a trace, written with the graph's operators.

Each gives NumPy's values, dtype and shape, or raises an error that says what to write instead.
"""
