// Operators that give floats for integer codes and their scales.
#include <algorithm>
#include <vector>

#include "operators.h"

namespace jitkern::onnx {
namespace {

// A constant of 4-bit or 8-bit integers, read as unsigned codes.
class Codes {
 public:
  Codes(const Source& x, size_t input, int64_t bits)
      : bytes_(static_cast<const uint8_t*>(x.Data(input).data())),
        bits_(bits),
        flip_(IsSigned(x.Info(input)) ? 1 << (bits - 1) : 0) {}

  static bool IsSigned(const Edge& edge) {
    return edge.nibbles == Edge::Nibbles::kSigned || edge.dtype == DType::kI8;
  }

  int operator[](int64_t i) const {
    return (bits_ == 8 ? bytes_[i] : bytes_[i / 2] >> (i % 2 * 4) & 15) ^ flip_;
  }

 private:
  const uint8_t* bytes_;
  int64_t bits_;
  int flip_;
};

// Rows of `length` codes in `row_bytes` each, as MatMulNBits has them.
template <class CodeAt>
Buffer InRows(int64_t rows, int64_t length, int64_t row_bytes, int64_t bits,
              CodeAt code_at) {
  constexpr int64_t kTile = 64;  // for a source that is transposed
  Buffer buffer = BufferBuilder(DType::kU8, {rows, row_bytes}).Fill(0).Build();
  uint8_t* const bytes = buffer.data<uint8_t>();
  for (int64_t first = 0; first < length; first += kTile) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = first; i < std::min(first + kTile, length); ++i)
        bytes[row * row_bytes + i * bits / 8] |= code_at(row, i)
                                                 << i * bits % 8;
    }
  }
  return buffer;
}

// A constant matrix of n rows of k codes, with a scale for each block of a row.
struct BlockMatrix {
  int64_t blocks() const { return (k + block - 1) / block; }

  // Without zero points, a code of 0 stands for 0.
  PackedWeights Pack(const Source& x) const {
    const auto place = [this](int64_t row, int64_t i, int64_t length) {
      return is_transposed ? i * n + row : row * length + i;
    };
    const Codes all(x, 0, bits);
    const Buffer codes =
        InRows(n, k, blocks() * block * bits / 8, bits,
               [&](int64_t row, int64_t i) { return all[place(row, i, k)]; });
    const bool is_symmetric = !x.Has(zeros) && Codes::IsSigned(x.Info(0));
    const Codes given(x, x.Has(zeros) ? zeros : 0, bits);
    const Buffer zero_points =
        InRows(n, blocks(), (blocks() * bits + 7) / 8, bits,
               [&](int64_t row, int64_t i) {
                 return x.Has(zeros) ? given[place(row, i, blocks())] : 0;
               });
    const ConstTensor factors = x.Data(scales);
    const int64_t bytes = ElementBytes(factors.dtype());
    Buffer by_row = BufferBuilder(factors.dtype(), {n, blocks()}).Build();
    for (int64_t at = 0; at < n * blocks(); ++at) {
      std::copy_n(static_cast<const char*>(factors.data()) +
                      place(at / blocks(), at % blocks(), blocks()) * bytes,
                  bytes, static_cast<char*>(by_row.data()) + at * bytes);
    }
    return Pack(codes, by_row, is_symmetric ? ConstTensor() : zero_points);
  }

  PackedWeights Pack(const ConstTensor& codes, const ConstTensor& factors,
                     const ConstTensor& zero_points) const {
    return jitkern::Gemm({.n = n,
                          .k = k,
                          .format = bits == 4 ? WeightFormat::kGroups4
                                              : WeightFormat::kGroups8,
                          .group_size = block,
                          .zero_points = zero_points.data() != nullptr})
        .PackGroups(codes, factors, zero_points);
  }

  // For inputs with an element for each code and for each zero point.
  Value Repacked(const Source& x) const {
    const Shape wanted =
        is_transposed ? Shape{blocks(), n} : Shape{n, blocks()};
    Require(x.Info(scales).shape == wanted &&
                (!x.Has(zeros) || x.Info(zeros).shape == wanted),
            "its scales are not one for each block");
    return x.Weights({0, scales, zeros},
                     "repacked" + Text({block, is_transposed}),
                     [&] { return Pack(x); });
  }

  int64_t n;
  int64_t k;
  int64_t bits;
  int64_t block;
  bool is_transposed;  // whether the node holds k rows of n
  // The numbers of the node's inputs, of which the codes are the first.
  size_t scales;
  size_t zeros;
};

Shape MatrixShape(const Source& x) {
  x.InitializerOf(0);  // refuses codes that are not constant
  const Shape shape = *x.Info(0).shape;
  Require(shape.rank() == 2 && shape.elements() > 0, "its codes are no matrix");
  return shape;
}

Values GatherBlockQuantized(Source& x, const char*) {
  const Shape shape = MatrixShape(x);
  const int64_t bits = x.Int("bits", 4);
  const int64_t block = x.Int("block_size", 128);
  Require((bits == 4 || bits == 8) && block > 0,
          "its codes have neither 4 nor 8 bits");
  Require(
      x.Int("gather_axis", 0) % 2 == 0 && x.Int("quantize_axis", 1) % 2 != 0,
      "its blocks do not lie along its entries");
  const bool is_bytes = x.Info(0).dtype == DType::kU8;
  Require(is_bytes || x.Info(0).nibbles != Edge::Nibbles::kNone,
          "jitkern lacks the type of its codes");
  const int64_t n = shape[0];
  const int64_t k = is_bytes ? shape[1] * 8 / bits : shape[1];
  const BlockMatrix matrix = {n, k, bits, block, false, 2, 3};
  Require(!(is_bytes && bits == 4 && x.Has(3) && matrix.blocks() % 2 != 0 &&
            IsOldHost()),
          "this host may not start each row's zero points at a byte");
  // Bytes are laid out as for MatMulNBits, which may share the packed matrix.
  const auto pack = [&] {
    return matrix.Pack(x.Data(0), x.Data(2),
                       x.Has(3) ? x.Data(3) : ConstTensor());
  };
  const Value table =
      is_bytes ? x.Weights({0, 2, 3}, Text({n, k, bits, block}), pack)
               : matrix.Repacked(x);
  // The host gives zeros for an index outside the table.
  return {Retyped(Op("gather or 0", {table, x[1]}), *x.Info(2).dtype)};
}

// A large matrix stays packed. The partition sees that only products read it.
Value DequantizeWeights(Source& x, int64_t axis, int64_t block) {
  const Shape shape = MatrixShape(x);
  Require(block > 0 && axis % 2 == 0,
          "in float its weights would be larger and slower");
  const std::optional<DType> dtype = x.Info(0).dtype;
  Require(!dtype || ElementBytes(*dtype) == 1, "its codes are too wide");
  const BlockMatrix matrix = {shape[1], shape[0], dtype ? 8 : 4, block, true,
                              1,        2};
  return Retyped(Op("transpose", {matrix.Repacked(x)}), *x.Info(1).dtype);
}

Values SizesOf(Value x) {
  Values sizes;
  for (int axis = 0; axis < x.rank(); ++axis) sizes.push_back(SizeOf(x, axis));
  return sizes;
}

Value WithSizes(Value x, const Values& sizes) {
  return Op("reshape", {x, List(x.graph(), sizes)}, {{"allowzero", true}});
}

// Each element `block` times over, up to the length of `codes`.
Value Repeated(Value x, Value codes, int axis, int64_t block) {
  Values sizes = SizesOf(x);
  Values spread = sizes;
  spread.insert(spread.begin() + axis + 1, block);
  sizes[axis] = sizes[axis] * block;
  const Value all = Op(
      "expand", {Along("unsqueeze", x, {axis + 1}), List(x.graph(), spread)});
  return Op("slice", {WithSizes(all, sizes), axis, 0, SizeOf(codes, axis)});
}

bool HasWholeBlocks(const Shape& shape, int64_t axis, int64_t block) {
  if (axis < 0) axis += shape.rank();
  if (axis < 0 || axis >= shape.rank()) return false;
  const int64_t size = shape[static_cast<int>(axis)];
  return size >= 0 && size % block == 0;
}

Values DequantizeLinear(Source& x, const char*) {
  Require(x.Int("output_dtype", 0) == 0, "it has an output type of its own");
  const int64_t given_axis = x.Int("axis", 1);
  const int64_t block = x.Int("block_size", 0);
  if (HasLargeWeights(x.Info(0)))
    return {DequantizeWeights(x, given_axis, block)};
  const int rank = x[0].rank();
  const bool has_axis = given_axis >= -rank && given_axis < rank;
  const int axis = has_axis ? static_cast<int>((given_axis + rank) % rank) : 0;
  Require(block == 0 || (block > 0 && has_axis), "its blocks lack an axis");
  // Elsewhere than along rows, repeating the scales is slower than the host.
  // What the model declares is the same for each translation.
  const std::optional<Shape>& declared = x.Info(0).shape;
  Require(block == 0 || given_axis == -1 ||
              (declared && (given_axis == declared->rank() - 1 ||
                            HasWholeBlocks(*declared, given_axis, block))),
          "its last block may be short");
  Value codes = Cast(x[0], DType::kF32);
  // Whole blocks get an axis of their own, along which a scale broadcasts.
  const bool splits = block > 0 && HasWholeBlocks(x[0].shape(), axis, block);
  if (splits) {
    Values sizes = SizesOf(codes);
    sizes[axis] = sizes[axis] / block;
    sizes.insert(sizes.begin() + axis + 1, block);
    codes = Cast(WithSizes(x[0], sizes), DType::kF32);
  }
  const auto for_codes = [&](size_t input) {
    const Value value = Cast(x[input], DType::kF32);
    Require(block == 0 || value.rank() == rank,
            "its scales are not one for each block");
    if (splits) return Along("unsqueeze", value, {axis + 1});
    if (block > 0) return Repeated(value, codes, axis, block);
    if (value.shape().elements() == 1) return Reshape(value, {});
    Require(has_axis, "its axis is out of range");
    Values sizes(rank - axis, 1);
    sizes[0] = -1;
    return Reshape(value, sizes);
  };
  const Value y = Cast((x.Has(2) ? codes - for_codes(2) : codes) * for_codes(1),
                       x[1].dtype());
  return {splits ? WithSizes(y, SizesOf(x[0])) : y};
}

constexpr OperatorEntry kDequantizeEntries[] = {
    {"DequantizeLinear", DequantizeLinear, "", true},
    {"com.microsoft.GatherBlockQuantized", GatherBlockQuantized},
};

}  // namespace

bool HasLargeWeights(const Edge& codes) {
  constexpr int64_t kMostFolded = 4096;
  return codes.initializer != nullptr &&
         (codes.shape->elements() > kMostFolded ||
          codes.nibbles != Edge::Nibbles::kNone);
}

std::span<const OperatorEntry> DequantizeEntries() {
  return kDequantizeEntries;
}

}  // namespace jitkern::onnx
