"""x86 inference kernels, generated at run time.

Each kernel and graph operator is a function here, such as `softmax`. `fuse` and `compile` join
them into fewer passes over memory, `Linear` is a dense layer with packed weights, and `attention`
never holds all its scores. Inputs are NumPy arrays or anything with DLPack, in any layout.
"""

from jitkern import _operators
from jitkern._attention import attention
from jitkern._core import Program, get_threads, isa, set_threads, version
from jitkern._function import Function, fuse
from jitkern._linear import Linear
from jitkern._operators import *  # noqa: F403
from jitkern._text import call, compile
from jitkern._value import Value

__version__: str = version
del version

__all__ = [
    "Function",
    "Linear",
    "Program",
    "Value",
    "attention",
    "call",
    "compile",
    "fuse",
    "get_threads",
    "isa",
    "set_threads",
]
__all__ += _operators.__all__
