#include "buffer.h"

#include <cstring>
#include <set>

namespace jitkern::ggml {
namespace {

std::byte* DataToWrite(const ggml_tensor& tensor) {
  if (Weight* weight = WeightBehind(tensor)) weight->Abandon();
  return static_cast<std::byte*>(tensor.data);
}

}  // namespace

void WeightBuffer::Add(ggml_tensor& tensor) {
  tensor.extra = nullptr;
  const std::optional<GemmDesc> desc = DescribeWeight(host_, tensor);
  if (desc) tensor.extra = &weights_.emplace_back(host_, tensor, *desc);
}

// A host adds all its tensors before it writes any, so they share huge pages.
std::byte* WeightBuffer::PlaceOf(const Weight& weight) {
  if (places_.contains(&weight)) return places_[&weight];
  size_t bytes = 0;
  for (size_t i = places_.size(); i < weights_.size(); ++i)
    bytes += weights_[i].packed_bytes();
  std::byte* next = packed_.emplace_back(bytes, /*huge=*/true).data();
  for (size_t i = places_.size(); i < weights_.size(); ++i) {
    places_[&weights_[i]] = next;
    next += weights_[i].packed_bytes();
  }
  return places_[&weight];
}

bool WeightBuffer::Write(const ggml_tensor& tensor, const void* data,
                         size_t offset, size_t size) {
  auto* weight = static_cast<Weight*>(tensor.extra);
  if (weight == nullptr || size != host_.nbytes(&tensor) ||
      !Pack(*weight, data, size)) {
    std::memcpy(DataToWrite(tensor) + offset, data, size);
    return false;
  }
  if (sources_.size() != weights_.size()) return false;
  for (const SourceBytes& source : sources_) source.Fence();
  return true;
}

bool WeightBuffer::Pack(Weight& weight, const void* data, size_t size) {
  try {
    const SourceBytes source(data, size);
    std::byte* place = PlaceOf(weight);
    weight.Pack(data, place);
    source.ReplaceWith({place, weight.packed_bytes()});
    sources_.push_back(source);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void WeightBuffer::Fill(const ggml_tensor& tensor, uint8_t value, size_t offset,
                        size_t size) {
  std::memset(DataToWrite(tensor) + offset, value, size);
}

void WeightBuffer::Read(const ggml_tensor& tensor, void* data, size_t offset,
                        size_t size) {
  if (Weight* weight = WeightBehind(tensor)) weight->Restore();
  std::memcpy(data, static_cast<const std::byte*>(tensor.data) + offset, size);
}

void WeightBuffer::Clear(uint8_t value) {
  for (Weight& weight : weights_) weight.Abandon();
  std::memset(base(), value, bytes_);
}

std::string WeightBuffer::Summary() const {
  size_t bytes = 0;
  std::set<std::string> types;
  for (const Weight& weight : weights_) {
    const GemmDesc& desc = weight.gemm().desc();
    bytes += weight.packed_bytes();
    types.insert(desc.format == WeightFormat::kPlain ? to_string(desc.weights)
                                                     : to_string(desc.format));
  }
  std::string summary = std::to_string(weights_.size()) +
                        " tensors of weights (" + std::to_string(bytes >> 20) +
                        " MiB";
  for (const std::string& type : types) summary += ", " + type;
  return summary + ")";
}

}  // namespace jitkern::ggml
