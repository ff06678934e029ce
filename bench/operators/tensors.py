"""Every operator that the provider takes, apart from convolutions and pools."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from .case import Case, noise

F16, F32, F64, BOOL = np.float16, np.float32, np.float64, np.bool_
I8, U8, I32, I64 = np.int8, np.uint8, np.int32, np.int64
FLOATS = (F32, F16, F64)
NUMBERS = (*FLOATS, I32, I64)
BYTES = (I8, U8)
WIDTHS = (F32, F16, I64, U8)  # one type of each size, for what only moves elements

SMALL, MEDIUM, LARGE = (4, 16), (128, 768), (2048, 1024)
SHORT_ROWS, LONG_ROWS = (32768, 3), (2, 65536)
IMAGES = (1, 64, 56, 56)
MICROSOFT = "com.microsoft."


@dataclass(frozen=True)
class Fixed:
    """An operand that is an initializer."""

    array: Any


def integers(*values: int) -> Fixed:
    return Fixed(np.array(values, I64))


def scalar(value: float, dtype: Any = F32) -> Fixed:
    return Fixed(np.array(value, dtype))


@functools.cache
def positive(*shape: int, dtype: Any = F32) -> Any:
    return np.abs(noise(*shape, dtype=dtype)) + dtype(0.5)


def indices(limit: int, *shape: int, dtype: Any = I64) -> Any:
    return np.random.default_rng(0).integers(0, limit, shape, dtype)


def type_code(dtype: Any) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def describe(operand: Any) -> str:
    array = operand.array if isinstance(operand, Fixed) else operand
    if isinstance(operand, Fixed) and (array.ndim == 0 or array.dtype == I64):
        return str(array.tolist())
    text = f"{array.dtype}[{'x'.join(map(str, array.shape))}]"
    return f"constant {text}" if isinstance(operand, Fixed) else text


def one(operator: str, *operands: Any, outputs: int = 1, opset: int = 21, dynamic: int = 1) -> Case:
    """A model of one node, whose inputs have `dynamic` leading axes of dynamic size."""
    arrays = {f"x{i}": each for i, each in enumerate(operands)}
    inputs = []
    for name, operand in arrays.items():
        if isinstance(operand, Fixed):
            arrays[name] = operand.array
            continue
        # The last axis is a model's width, which is fixed unless all sizes are asked for.
        count = operand.ndim if dynamic >= 8 else min(dynamic, operand.ndim - 1)
        sizes = [f"n{n}" if i < count and n > 1 else str(n) for i, n in enumerate(operand.shape)]
        element = onnx.TensorProto.DataType.Name(type_code(operand.dtype)).lower()
        inputs.append(f"{element}[{','.join(sizes)}] {name}" if sizes else f"{element} {name}")
    results = ",".join(f"y{i}" for i in range(outputs))
    text = f"({','.join(inputs)}) => ({results}) {{ {results} = {operator}({','.join(arrays)}) }}"
    name = " ".join([operator.removeprefix(MICROSOFT), *map(describe, operands)])
    return Case(name + (", all dynamic" if dynamic >= 8 else ""), text, arrays, opset)


def unary() -> Iterator[Case]:
    types = {
        "Abs": NUMBERS + BYTES,
        "Neg": (*NUMBERS, I8),
        "Relu": (*FLOATS, I32, I8),
        "Sign": NUMBERS + BYTES,
        "Not": (BOOL,),
        "Identity": WIDTHS,
    }
    for name in "Ceil Floor Round Exp Sin Cos Sigmoid Tanh IsNaN Reciprocal Dropout".split():
        types[name] = FLOATS
    for name in "Elu Erf Gelu HardSigmoid HardSwish LeakyRelu Softplus".split():
        types[name] = (F32, F16)
    for name in 'Gelu<approximate="tanh">', MICROSOFT + "FastGelu", MICROSOFT + "QuickGelu":
        types[name] = (F32,)
    for name, dtypes in types.items():
        for dtype in dtypes:
            yield one(name, noise(*MEDIUM, dtype=dtype))
    for dtype in FLOATS:
        yield one("Log", positive(*MEDIUM, dtype=dtype))
        yield one("Sqrt", positive(*MEDIUM, dtype=dtype))
    yield one("Swish", noise(*MEDIUM), opset=24)
    for dtype in NUMBERS + BYTES:
        yield one("Clip", noise(*MEDIUM, dtype=dtype), scalar(1, dtype), scalar(6, dtype))
    for name in "Relu", "Exp":
        for shape in SMALL, LARGE, SHORT_ROWS, LONG_ROWS:
            yield one(name, noise(*shape))
        yield one(name, noise(*MEDIUM), dynamic=8)


def binary() -> Iterator[Case]:
    def pair(shape: tuple[int, ...], dtype: Any) -> tuple[Any, Any]:
        return noise(*shape, dtype=dtype), noise(*shape, dtype=dtype, seed=1)

    for name in "Add Sub Mul Div Min Max Equal Less LessOrEqual Greater GreaterOrEqual".split():
        for dtype in NUMBERS + BYTES:
            yield one(name, *pair(MEDIUM, dtype))
    for name in "And", "Or", "Xor", "Equal":
        yield one(name, *pair(MEDIUM, BOOL))
    for name in "Sum", "Mean":
        yield one(name, *pair(MEDIUM, F32), noise(*MEDIUM, seed=2))
    for dtype in NUMBERS:
        x = noise(*MEDIUM, dtype=dtype)
        for name in "Mul", "Div", "Less":
            yield one(name, x, scalar(3, dtype))
    for dtype in FLOATS:
        yield one("Pow", noise(*MEDIUM, dtype=dtype), scalar(2, dtype))
        yield one("Pow", positive(*MEDIUM, dtype=dtype), noise(*MEDIUM, dtype=dtype))
    yield one("Pow", positive(*MEDIUM), scalar(0.5))
    yield one("PRelu", noise(*IMAGES), Fixed(noise(64, 1, 1)))
    yield one(MICROSOFT + "BiasGelu", noise(*MEDIUM), Fixed(noise(768)))
    for dtype in (*NUMBERS, U8):
        yield one("Where", noise(*MEDIUM, dtype=BOOL), *pair(MEDIUM, dtype))
    yield one("Where", noise(1, 128, 128, dtype=BOOL), noise(12, 128, 128), scalar(-1e4))
    for dtype in F32, I64:
        for shape in SMALL, LARGE:
            yield one("Add", *pair(shape, dtype))
        yield one("Add", *pair(MEDIUM, dtype), dynamic=8)


def broadcasts() -> Iterator[Case]:
    for left, right in [
        (MEDIUM, (768,)),
        (MEDIUM, (128, 1)),
        ((128, 1), (768,)),
        (SHORT_ROWS, (3,)),
        (SHORT_ROWS, (32768, 1)),
        (LONG_ROWS, (65536,)),
        ((16384, 2, 3), (16384, 1, 3)),
        (IMAGES, (64, 1, 1)),
        ((4, 12, 64, 64), (4, 1, 1, 64)),
    ]:
        for dtype in F32, I64, U8:
            yield one("Mul", noise(*left, dtype=dtype), noise(*right, dtype=dtype))
        yield one("Mul", noise(*left), noise(*right), dynamic=8)
    for name in "Sin", "Erf", "Softmax":
        yield Case(
            f"{name} of one row, times 2048 rows",
            f"(float[N,256] x, float[256] b) => (y) {{ t = {name}(b) y = Mul(x, t) }}",
            {"x": noise(2048, 256), "b": noise(256)},
        )


def casts() -> Iterator[Case]:
    types = (*NUMBERS, *BYTES, BOOL)
    for source in types:
        x = positive(*MEDIUM, dtype=source) if source in FLOATS else noise(*MEDIUM, dtype=source)
        for target in types:
            if target is not source:
                yield one(f"Cast<to={type_code(target)}>", x)
    yield one("CastLike", noise(*MEDIUM, dtype=I64), scalar(0))


def reductions() -> Iterator[Case]:
    along = [
        (MEDIUM, (1,)),
        (MEDIUM, (0,)),
        (MEDIUM, (0, 1)),
        (SMALL, (1,)),
        (LARGE, (0,)),
        (SHORT_ROWS, (1,)),
        (SHORT_ROWS, (0,)),
        (LONG_ROWS, (1,)),
        (LONG_ROWS, (0,)),
        ((8, 128, 384), (1,)),
        ((4096, 8, 4), (1,)),
        (IMAGES, (1,)),
        (IMAGES, (2, 3)),
        ((8, 64, 28, 28), (0, 2, 3)),
    ]
    for shape, axes in along:
        for name in "ReduceSum", "ReduceMean", "ReduceMax":
            yield one(name, noise(*shape), integers(*axes))
        yield one("ReduceSum", noise(*shape), integers(*axes), dynamic=8)
        yield one("ReduceSum", noise(*shape, dtype=I64), integers(*axes))
        for name in ("Softmax", "LogSoftmax") * (len(axes) == 1):
            yield one(f"{name}<axis={axes[0]}>", noise(*shape))
        if len(axes) == 1:
            yield one(f"ArgMax<axis={axes[0]}>", noise(*shape))
            yield one("CumSum", noise(*shape), scalar(axes[0], I64))
    for axis in 0, 1:
        for name in "ReduceMin", "ReduceL1", "ReduceL2", "ReduceSumSquare":
            yield one(name, noise(*MEDIUM), integers(axis))
        for dtype in F16, F64, I32:
            for name in "ReduceSum", "ReduceMean", "ReduceMax":
                yield one(name, noise(*MEDIUM, dtype=dtype), integers(axis))
        for dtype in I64, U8:
            yield one("ReduceMax", noise(*MEDIUM, dtype=dtype), integers(axis))
        for dtype in NUMBERS:
            yield one(f"ArgMin<axis={axis}>", noise(*MEDIUM, dtype=dtype))
            yield one("CumSum<reverse=1>", noise(*MEDIUM, dtype=dtype), scalar(axis, I64))
        yield one(f"ArgMax<axis={axis}>", noise(*MEDIUM, dtype=U8))
        yield one(f"ArgMax<axis={axis}>", noise(32768, 2))
        yield one(f"ArgMax<axis={axis},select_last_index=1>", noise(*MEDIUM))
        for dtype in F16, F64:
            yield one(f"Softmax<axis={axis}>", noise(*MEDIUM, dtype=dtype))


def norms() -> Iterator[Case]:
    others = [(shape, F32) for shape in (SMALL, SHORT_ROWS, LONG_ROWS)]
    for shape, dtype in [(MEDIUM, dtype) for dtype in FLOATS] + others:
        x, scale = noise(*shape, dtype=dtype), Fixed(noise(shape[1], dtype=dtype))
        yield one("LayerNormalization", x, scale, scale)
        yield one("RMSNormalization", x, scale, opset=23)
    x, skip, scale = noise(1, *MEDIUM), noise(1, *MEDIUM, seed=1), Fixed(noise(768))
    yield one("SimplifiedLayerNormalization", x, scale)
    yield one(MICROSOFT + "SkipLayerNormalization", x, skip, scale, scale)
    yield one(MICROSOFT + "SkipSimplifiedLayerNormalization", x, skip, scale)
    for image in IMAGES, (8, 512, 7, 7), MEDIUM:
        yield one("BatchNormalization", noise(*image), *[Fixed(positive(image[1]))] * 4)
    for sizes in IMAGES, (8, 512, 7, 7), (1, 128, 4000), (64, 64, 3):
        operands = noise(*sizes), *[Fixed(noise(sizes[1]))] * 2
        yield one("InstanceNormalization", *operands)
        yield one("GroupNormalization<num_groups=8>", *operands)


def transformers() -> Iterator[Case]:
    bias, weights = Fixed(noise(1152)), Fixed(noise(384, 1152) / 32)
    for batch, tokens in (1, 4), (1, 128), (4, 300):
        x, mask = noise(batch, tokens, 384), np.ones((batch, tokens), I32)
        for kind in "", ",unidirectional=1", ",unidirectional=1,mask_filter_value=-3.4e38":
            yield one(f"{MICROSOFT}Attention<num_heads=12{kind}>", x, weights, bias, mask)
        codes = noise(*x.shape, dtype=U8), Fixed(noise(384, 1152, dtype=I8) - 50)
        yield one(f"{MICROSOFT}QAttention<num_heads=12>", *codes, bias, *[scalar(0.01)] * 2, mask)
        yield one(f"{MICROSOFT}MultiHeadAttention<num_heads=12>", x, x, x)
        yield one(f"{MICROSOFT}MultiHeadAttention<num_heads=12>", x, x, x, bias, mask)
        ids, table = indices(512, batch, tokens, dtype=I32), Fixed(noise(512, 384))
        operands = ids, mask, table, table, table, *[Fixed(noise(384))] * 2
        yield one(MICROSOFT + "EmbedLayerNormalization", *operands, outputs=2)
        for bits in 4, 8:
            name = f"{MICROSOFT}GatherBlockQuantized<bits={bits},block_size=32>"
            yield one(name, Fixed(noise(512, 48 * bits, dtype=U8)), ids, Fixed(noise(512, 12)))


def products() -> Iterator[Case]:
    for m, k, n in (128, 768, 768), (1, 768, 768), (4, 16, 16), (4096, 16, 4), (768, 768, 1):
        yield one("MatMul", noise(m, k), noise(k, n))
        yield one("MatMul", noise(m, k), Fixed(noise(k, n, seed=1)), dynamic=0)
        yield one("Gemm<transA=1>", noise(k, m), noise(k, n))
        yield one("Gemm<transB=1>", noise(m, k), noise(n, k), Fixed(noise(n)))
    yield one("Gemm<transA=1>", noise(4096, 64), noise(4096, 16))
    yield one("MatMul", noise(12, 128, 64), noise(12, 64, 128))
    yield one("MatMul", noise(4096, 3, 3), noise(4096, 3, 3))
    yield one("MatMul", noise(*MEDIUM, dtype=F16), Fixed(noise(768, 768, dtype=F16)))
    for queries in 1, 128:
        keys = noise(1, 12, 128, 64)
        yield one("Attention", noise(1, 12, queries, 64, seed=1), keys, keys, opset=23)
    angles = noise(1, 128, 32)
    for name in "RotaryEmbedding", "RotaryEmbedding<interleaved=1>":
        yield one(name, noise(1, 12, 128, 64), angles, angles, opset=23)
    for name, gates in ("LSTM", 4), ("GRU", 3):
        weights = Fixed(noise(1, gates * 128, 128) / 16)
        for batch in 1, 16:
            yield one(f"{name}<hidden_size=128>", noise(32, batch, 128), weights, weights)


def quantization() -> Iterator[Case]:
    yield one("DynamicQuantizeLinear", noise(*MEDIUM), outputs=3)
    for dtype in BYTES:
        yield one("DequantizeLinear", noise(*MEDIUM, dtype=dtype), scalar(0.5), scalar(3, dtype))
    yield one("DequantizeLinear", noise(*MEDIUM, dtype=I32), scalar(0.5))
    yield one("DequantizeLinear<axis=0>", noise(*MEDIUM, dtype=I8), Fixed(noise(128)), dynamic=0)
    for axis, block, blocks in (0, 32, (4, 768)), (1, 32, (128, 24)), (1, 100, (128, 8)):
        name = f"DequantizeLinear<axis={axis},block_size={block}>"
        codes, zero_points = noise(*MEDIUM, dtype=I8), noise(*blocks, dtype=I8)
        yield one(name, codes, noise(*blocks), zero_points, dynamic=0)
    codes, scales = Fixed(noise(768, 24, 16, dtype=U8)), Fixed(positive(768, 24))
    for rows in 1, 128:
        yield one("MatMulInteger", noise(rows, 768, dtype=U8), Fixed(noise(768, 768, dtype=I8)))
        name = MICROSOFT + "MatMulNBits<K=768,N=768,bits=4,block_size=32>"
        yield one(name, noise(rows, 768), codes, scales)


def transposes() -> Iterator[Case]:
    def transpose(order: tuple[int, ...]) -> str:
        return f"Transpose<perm=[{','.join(map(str, order))}]>"

    for dtype in WIDTHS:
        for shape, order in [
            (SMALL, (1, 0)),
            (MEDIUM, (1, 0)),
            (LARGE, (1, 0)),
            ((1, 128, 12, 64), (0, 2, 1, 3)),
            ((1, 128, 12, 64), (0, 2, 3, 1)),
            ((1, 224, 224, 3), (0, 3, 1, 2)),
            ((1, 3, 224, 224), (0, 2, 3, 1)),
            ((16384, 2, 3), (0, 2, 1)),
            ((64, 64, 64), (2, 1, 0)),
            ((1, 16, 2, 2, 64, 64), (0, 1, 4, 2, 5, 3)),
        ]:
            yield one(transpose(order), noise(*shape, dtype=dtype))
    for channels in 2, 5, 16, 64, 512:
        for shape, order in [
            ((1, channels, 56, 56), (0, 2, 3, 1)),
            ((1, 56, 56, channels), (0, 3, 1, 2)),
        ]:
            case = one(transpose(order), noise(*shape), dynamic=8)
            yield case
            text = case.text.replace("y0 = ", "t = ").replace("}", "y0 = Relu(t) }")
            yield Case(f"Relu of {case.name}", text, case.arrays)


def movement() -> Iterator[Case]:
    for dtype in WIDTHS:
        x, short = noise(*MEDIUM, dtype=dtype), noise(*SHORT_ROWS, dtype=dtype)
        column, images = noise(32768, 1, dtype=dtype), noise(*IMAGES, dtype=dtype)
        for axis in 0, 1:
            yield one(f"Concat<axis={axis}>", x, x)
            yield one(f"Split<axis={axis},num_outputs=2>", x, outputs=2)
            yield one("Slice", x, integers(8), integers(-8), integers(axis))
            for step in 2, -1:
                ends = (0, 9999) if step > 0 else (-1, -9999)
                yield one("Slice", x, *map(integers, ends), integers(axis), integers(step))
        yield one("Concat<axis=1>", short, column)
        yield one("Concat<axis=2>", *(noise(1, 12, n, 64, dtype=dtype) for n in (128, 1)))
        yield one("Split<axis=1,num_outputs=3>", short, outputs=3)
        yield one("Slice", short, integers(0), integers(2), integers(1))
        for mode in "constant", "edge", "reflect", "wrap":
            yield one(f'Pad<mode="{mode}">', images, integers(0, 0, 1, 1, 0, 0, 1, 1))
        yield one("Pad", x, integers(0, 0, 0, 8))
        for repeats in (4, 1), (1, 4), (2, 2):
            yield one("Tile", x, integers(*repeats))
        yield one("Tile", column, integers(1, 3))
        for shape in (1, 768), (128, 1), (1, 1):
            yield one("Expand", noise(*shape, dtype=dtype), integers(*MEDIUM))
        yield one("Expand", column, integers(*SHORT_ROWS))
    for shape in SMALL, LARGE:
        x = noise(*shape)
        yield one("Concat<axis=1>", x, x)
        yield one("Reshape", x, integers(-1))
    x = noise(1, *MEDIUM)
    yield one("Flatten", x)
    yield one("Squeeze", x, integers(0))
    yield one("Unsqueeze", x, integers(0))
    yield one("Shape", x, dynamic=8)
    yield one("Size", x, dynamic=8)
    for name, body in [
        ("ConstantOfShape", "y = ConstantOfShape(s)"),
        ("Range", "n = Gather(s, zero) y = Range(zero, n, step)"),
    ]:
        text = f"(float[N] x) => (y) {{ s = Shape(x) {body} }}"
        yield Case(f"{name} of 65536", text, {"x": noise(65536), "zero": I64(0), "step": I64(1)})


def indexing() -> Iterator[Case]:
    for dtype in WIDTHS:
        x = noise(*MEDIUM, dtype=dtype)
        yield one("Gather", noise(4096, 384, dtype=dtype), indices(4096, 1, 128))
        yield one("Gather", noise(65536, dtype=dtype), indices(65536, 65536))
        yield one("Gather", noise(*SHORT_ROWS, dtype=dtype), indices(32768, 32768, dtype=I32))
        yield one("Gather<axis=1>", x, indices(768, 256))
        yield one("Gather<axis=1>", noise(*SHORT_ROWS, dtype=dtype), integers(2, 0))
        yield one("Gather<axis=1>", x, scalar(5, I64))
        for axis in 0, 1:
            yield one(f"GatherElements<axis={axis}>", x, indices(MEDIUM[axis], *MEDIUM))
        yield one("GatherND", x, indices(128, 32768, 2))
    yield one("Gather", noise(*SMALL), indices(4, 2))
    yield one("GatherElements<axis=1>", noise(*LARGE), indices(1024, 2048, 1))
    yield one("GatherND", noise(1000000, 4), indices(1000000, 8, 1))
    yield one("GatherND", noise(8, 128, 384), indices(8, 256, 2))
    for dtype in F32, F64, I64, BOOL:
        for shape in (512, 512), (12, 128, 128), (8, 8):
            yield one("Trilu", noise(*shape, dtype=dtype))
        yield one("Trilu<upper=0>", noise(512, 512, dtype=dtype), np.array(3, I64), dynamic=8)


FAMILIES = [unary, binary, broadcasts, casts, reductions, norms, products, quantization]
FAMILIES += [transposes, movement, indexing, transformers]
CASES = [case for family in FAMILIES for case in family()]
