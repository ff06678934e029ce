// The C API's version, checked calls and catalog.
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings/c/bridge.h"

namespace jitkern::c_api {
namespace {

// `kernel` is a declaration, so its strings last until the process ends.
jk_kernel_info InfoOf(const KernelDeclaration& kernel) {
  return {.name = kernel.name.c_str(),
          .signature = kernel.signature.c_str(),
          .summary = kernel.summary.c_str(),
          .id = kernel.type,
          .version = kernel.version,
          .built_in = kernel.built_in ? 1 : 0,
          .input_count = kernel.inputs.size(),
          .output_count = kernel.outputs.size(),
          .attribute_count = kernel.attributes.size()};
}

Status BadIndex(size_t index, size_t count) {
  return {StatusCode::kOutOfRange, "index = " + std::to_string(index) +
                                       " is not below " +
                                       std::to_string(count)};
}

// The C constant for the name of an activation or a pool; 0 for other text.
int ConstantFor(std::string_view text) {
  constexpr std::pair<std::string_view, int> kConstants[] = {
      {"identity", JK_IDENTITY}, {"relu", JK_RELU},    {"sigmoid", JK_SIGMOID},
      {"tanh", JK_TANH},         {"sum", JK_POOL_SUM}, {"avg", JK_POOL_AVG},
      {"sqrt", JK_POOL_SQRT}};
  for (const auto& [name, constant] : kConstants) {
    if (name == text) return constant;
  }
  return 0;
}

jk_attribute DefaultOf(const KernelDeclaration& kernel, size_t index) {
  const Attribute& attribute = kernel.attributes[index];
  const auto* text = std::get_if<std::string>(&attribute.value);
  if (text == nullptr)
    return {attribute.name.c_str(), attribute.real(), nullptr};
  const double number = kernel.built_in ? ConstantFor(*text) : 0;
  return {attribute.name.c_str(), number, text->c_str()};
}

}  // namespace

extern "C" {

#define JITKERN_TEXT(...) #__VA_ARGS__
#define JITKERN_DOTTED(major, minor, patch) JITKERN_TEXT(major.minor.patch)

JITKERN_API const char* jk_version() {
  return JITKERN_DOTTED(JITKERN_VERSION_MAJOR, JITKERN_VERSION_MINOR,
                        JITKERN_VERSION_PATCH);
}

JITKERN_API jk_status jk_call(const char* name, const jk_tensor* inputs,
                              size_t input_count, const jk_tensor* outputs,
                              size_t output_count,
                              const jk_attribute* attributes,
                              size_t attribute_count) {
  return Guard([&] {
    Lists lists;
    return Call(NotNull(name, "name"), lists.Inputs(inputs, input_count),
                lists.Outputs(outputs, output_count),
                lists.Attributes(attributes, attribute_count));
  });
}

JITKERN_API jk_status jk_infer_outputs(const char* name,
                                       const jk_tensor* inputs,
                                       size_t input_count, jk_tensor* outputs,
                                       size_t output_count,
                                       const jk_attribute* attributes,
                                       size_t attribute_count) {
  return Guard([&] {
    Lists lists;
    std::vector<TensorType> types;
    Status status =
        InferOutputs(NotNull(name, "name"), lists.Inputs(inputs, input_count),
                     lists.Attributes(attributes, attribute_count), &types);
    if (status.ok()) SetTypes(name, types, outputs, output_count);
    return status;
  });
}

JITKERN_API size_t jk_kernel_count() {
  size_t count = 0;
  Guard([&] { count = KernelDeclarations().size(); });
  return count;
}

JITKERN_API jk_status jk_kernel_at(size_t index, jk_kernel_info* info) {
  return Guard([&] {
    const std::vector<const KernelDeclaration*> all = KernelDeclarations();
    if (index >= all.size()) return BadIndex(index, all.size());
    *NotNull(info, "info") = InfoOf(*all[index]);
    return Status();
  });
}

JITKERN_API jk_status jk_find_kernel(const char* name, jk_kernel_info* info) {
  return Guard([&] {
    *NotNull(info, "info") = InfoOf(FindDeclaration(NotNull(name, "name")));
  });
}

JITKERN_API jk_status jk_kernel_attribute(const char* name, size_t index,
                                          jk_attribute* attribute) {
  return Guard([&] {
    const KernelDeclaration& kernel = FindDeclaration(NotNull(name, "name"));
    const size_t count = kernel.attributes.size();
    if (index >= count) return BadIndex(index, count);
    *NotNull(attribute, "attribute") = DefaultOf(kernel, index);
    return Status();
  });
}

}  // extern "C"
}  // namespace jitkern::c_api
