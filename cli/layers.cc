// `bench gemm`: a dense layer in each of its modes.
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <random>

#include "cli/commands.h"
#include "cli/table.h"
#include "cli/timing.h"
#include "helper/runtime/runtime.h"
#include "jit/base/error.h"
#include "jit/quant/formats.h"
#include "jitkern/buffer.h"
#include "jitkern/gemm.h"

namespace jitkern::cli {
namespace {

constexpr int64_t kMaxElements = int64_t{1} << 27;

std::string WeightsName(const GemmDesc& desc) {
  return desc.format == WeightFormat::kPlain ? to_string(desc.weights)
                                             : to_string(desc.format);
}

std::string ComputeName(const GemmDesc& desc) {
  return desc.compute == Compute::kI8 ? "i8" : "f32";
}

std::vector<GemmDesc> AllModes() {
  std::vector<GemmDesc> all;
  for (const DType type : {DType::kF32, DType::kF16, DType::kBF16}) {
    all.push_back({.weights = type});
  }
  const auto add_both = [&](GemmDesc desc) {
    all.push_back(desc);
    desc.compute = Compute::kI8;
    all.push_back(desc);
  };
  add_both({.weights = DType::kI8});
  for (const BlockFormat& row : BlockFormats())
    add_both({.format = row.format});
  add_both({.format = WeightFormat::kGroups4, .group_size = 32});
  add_both({.format = WeightFormat::kGroups8, .group_size = 32});
  return all;
}

// Those that the attributes leave.
std::vector<GemmDesc> ChosenModes(const std::vector<Attribute>& attributes) {
  std::vector<GemmDesc> modes = AllModes();
  for (const Attribute& attribute : attributes) {
    const std::string name = Lowercase(attribute.name);
    if (name != "format" && name != "weights" && name != "compute") {
      Fail({"gemm has no attribute ", Quoted(name),
            "; it has format and compute"});
    }
    const auto name_of = name == "compute" ? ComputeName : WeightsName;
    const auto* text = std::get_if<std::string>(&attribute.value);
    std::string choices;
    for (const GemmDesc& mode : modes) {
      if (choices.find(name_of(mode)) == std::string::npos)
        AddToList(choices, name_of(mode));
    }
    std::erase_if(modes, [&](const GemmDesc& mode) {
      return text == nullptr || Lowercase(*text) != Lowercase(name_of(mode));
    });
    if (modes.empty()) Fail({name, " must be one of ", choices});
  }
  return modes;
}

struct Extents {
  int64_t m = 16;
  int64_t n = 1536;
  int64_t k = 768;
};

Extents ParseExtents(const std::string& text) {
  Extents extents;
  const std::pair<const char*, int64_t*> fields[] = {
      {"m", &extents.m}, {"n", &extents.n}, {"k", &extents.k}};
  const std::vector<Size> sizes = ParseSizes(text);
  for (size_t i = 0; i < sizes.size(); ++i) {
    const bool by_position = sizes[i].name.empty() && sizes.size() == 3;
    const auto* field = by_position
                            ? &fields[i]
                            : std::ranges::find_if(fields, [&](const auto& f) {
                                return f.first == Lowercase(sizes[i].name);
                              });
    if (field == std::end(fields) || sizes[i].value < 1) {
      Fail(
          {"gemm takes three positive sizes, as 16x1536x768 or m=16 n=1536 "
           "k=768"});
    }
    *field->second = sizes[i].value;
  }
  const auto [m, n, k] = extents;
  if (std::max({m, n, k}) > kMaxElements ||
      std::max({m * n, m * k, n * k}) > kMaxElements) {
    Fail({"the shape is too large: a matrix has at most ", kMaxElements,
          " elements"});
  }
  return extents;
}

Buffer RandomFloats(const Shape& shape) {
  return BufferBuilder(DType::kF32, shape).Random(-2, 2, 1).Build();
}

PackedWeights RandomWeights(const Gemm& gemm) {
  const GemmDesc& desc = gemm.desc();
  if (desc.format == WeightFormat::kPlain)
    return gemm.Pack(RandomFloats({desc.k, desc.n}));
  const auto random_bytes = [](size_t count) {
    // Wherever a block has its scales, such bytes make them normal numbers.
    std::minstd_rand random(1);
    std::vector<uint8_t> bytes(count);
    for (uint8_t& byte : bytes) byte = (random() & 0x9f) | 0x20;
    return bytes;
  };
  if (IsGrouped(desc.format)) {
    const int64_t groups = CeilDiv(desc.k, desc.group_size);
    const int64_t size =
        desc.group_size / (desc.format == WeightFormat::kGroups4 ? 2 : 1);
    return gemm.PackGroups({random_bytes(desc.n * groups * size).data(),
                            DType::kU8,
                            {desc.n, groups, size}},
                           RandomFloats({desc.n, groups}));
  }
  const BlockSize block = BlockSizeOf(desc.format);
  const std::vector<uint8_t> bytes =
      random_bytes(desc.n * desc.k / block.weights * block.bytes);
  return gemm.PackBlocks(bytes.data(), bytes.size());
}

// Of the first row of C, against a product in double with the packed weights.
double RelativeError(const PackedWeights& w, const float* a, const float* c) {
  std::vector<float> row(w.k());
  double difference = 0;
  double largest = 0;
  for (int64_t column = 0; column < std::min<int64_t>(w.n(), 256); ++column) {
    w.ReadRow(column, row.data());
    double right = 0;
    for (int64_t i = 0; i < w.k(); ++i) right += double{a[i]} * row[i];
    difference = std::max(difference, std::abs(c[column] - right));
    largest = std::max(largest, std::abs(right));
  }
  return difference == 0 ? 0 : difference / largest;
}

struct Timing {
  GemmDesc desc;
  double nanoseconds;
  size_t bytes;
  double error;
};

Timing Measure(const GemmDesc& desc, int64_t m, double seconds) {
  const Gemm gemm(desc);
  const PackedWeights weights = RandomWeights(gemm);
  const Buffer a = RandomFloats({m, desc.k});
  Buffer c = RandomFloats({m, desc.n});
  GemmArgs args = {
      .m = m, .a = a.data<float>(), .packed = &weights, .c = c.data<float>()};
  std::vector<char> workspace(gemm.workspace_size(args));
  args.workspace = workspace.data();
  args.workspace_bytes = workspace.size();
  const Contender run = [&](int64_t count) {
    for (int64_t i = 0; i < count; ++i) gemm.Run(args);
  };
  return {desc, TimeInterleaved({run}, seconds)[0], weights.bytes(),
          RelativeError(weights, args.a, args.c)};
}

void PrintJson(const Extents& shape, const std::vector<Timing>& results) {
  std::cout << "{\n  \"kernel\": \"Gemm\",\n  \"shape\": {\"m\": " << shape.m
            << ", \"n\": " << shape.n << ", \"k\": " << shape.k << "}"
            << ",\n  \"cpu\": " << std::quoted(GetRuntime().cpu.name)
            << ",\n  \"isa\": " << std::quoted(to_string(ActiveIsa()))
            << ",\n  \"modes\": [";
  for (const Timing& result : results) {
    std::cout << (&result == results.data() ? "\n" : ",\n")
              << "    {\"format\": " << std::quoted(WeightsName(result.desc))
              << ", \"compute\": " << std::quoted(ComputeName(result.desc))
              << ", \"nanoseconds\": " << result.nanoseconds
              << ", \"bytes\": " << result.bytes
              << ", \"error\": " << result.error << "}";
  }
  std::cout << "\n  ]\n}\n";
}

}  // namespace

void BenchGemm(const Request& request, bool as_json) {
  if (request.dtype != DType::kF32 || !request.without.empty()) {
    Fail({"gemm takes neither --dtype nor --without; try -a format=f16"});
  }
  const Extents shape = ParseExtents(request.shape);
  std::vector<GemmDesc> modes = ChosenModes(request.attributes);
  // A format that was asked for and does not fit is left to be refused.
  if (modes.front().format != modes.back().format) {
    std::erase_if(modes, [&](const GemmDesc& mode) {
      const BlockFormat* row = FindBlockFormat(mode.format);
      return row != nullptr && shape.k % row->layout.block != 0;
    });
  }
  std::vector<Timing> results;
  for (GemmDesc mode : modes) {
    mode.n = shape.n;
    mode.k = shape.k;
    ShowProgress("timing " + WeightsName(mode));
    results.push_back(Measure(mode, shape.m, modes.size() > 2 ? 0.05 : 0.5));
  }
  ShowProgress("");
  if (as_json) return PrintJson(shape, results);

  std::cout << "Gemm m=" << shape.m << " n=" << shape.n << " k=" << shape.k
            << " on " << GetRuntime().cpu.name << ", " << to_string(ActiveIsa())
            << "\n\n";
  std::vector<Row> rows = {
      {"Format", "Compute", "Time", "GOP/s", "Weights, GB/s", "Error"}};
  const auto work = static_cast<double>(2 * shape.m * shape.n * shape.k);
  for (const auto& [desc, nanoseconds, bytes, error] : results) {
    rows.push_back({WeightsName(desc), ComputeName(desc),
                    FormatTime(nanoseconds), Format("%.1f", work / nanoseconds),
                    Format("%.1f", static_cast<double>(bytes) / nanoseconds),
                    Format("%.1e", error)});
  }
  PrintTable(rows, "llrrrr");
}

}  // namespace jitkern::cli
