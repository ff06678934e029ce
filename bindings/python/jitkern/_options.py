"""The options of compiling, which the library checks."""

from jitkern._core import CompileOptions


def compile_options(**values: object) -> CompileOptions:
    options = CompileOptions()
    for name, value in values.items():
        options.set(name, str(value))
    return options
