// The C API's version, checked calls and catalog.
#include <algorithm>

#include "bindings/c/bridge.h"
#include "helper/catalog/attributes.h"
#include "helper/catalog/registry.h"

namespace jitkern::c_api {
namespace {

jk_kernel_info InfoOf(const catalog::Kernel& kernel) {
  jk_kernel_info info = {};
  info.name = kernel.name();
  info.signature = kernel.signature;
  info.summary = kernel.summary();
  info.id = kernel.type;
  info.version = kernel.version();
  if (const catalog::Entry* entry = kernel.built_in) {
    info.built_in = 1;
    info.input_count = entry->signature.inputs;
    info.output_count = entry->signature.count - entry->signature.inputs;
    info.attribute_count = entry->settings.size();
  } else {
    info.input_count = kernel.user->inputs.size();
    info.output_count = kernel.user->outputs.size();
    info.attribute_count = kernel.user->attributes.size();
  }
  return info;
}

void CheckIndex(size_t index, size_t count) {
  if (index < count) return;
  throw CodedError(StatusCode::kOutOfRange,
                   Concat("index = ", index, " is not below ", count));
}

jk_attribute DefaultOf(const catalog::Kernel& kernel, size_t index) {
  CheckIndex(index, InfoOf(kernel).attribute_count);
  if (kernel.built_in != nullptr) {
    const catalog::Setting& setting = kernel.built_in->settings[index];
    return {setting.name, setting.preset, catalog::PresetText(setting)};
  }
  const Attribute& attribute = kernel.user->attributes[index];
  const auto* text = std::get_if<std::string>(&attribute.value);
  if (text != nullptr) return {attribute.name.c_str(), 0, text->c_str()};
  return {attribute.name.c_str(), attribute.real(), nullptr};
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
    if (!status.ok()) return status;
    SetTypes(name, types, outputs, output_count);
    return status;
  });
}

JITKERN_API size_t jk_kernel_count() { return catalog::KernelCount(); }

JITKERN_API jk_status jk_kernel_at(size_t index, jk_kernel_info* info) {
  return Guard([&] {
    const std::vector<catalog::Kernel> all = catalog::AllKernels();
    CheckIndex(index, all.size());
    *NotNull(info, "info") = InfoOf(all[index]);
  });
}

JITKERN_API jk_status jk_find_kernel(const char* name, jk_kernel_info* info) {
  return Guard([&] {
    *NotNull(info, "info") = InfoOf(catalog::Find(NotNull(name, "name")));
  });
}

JITKERN_API jk_status jk_kernel_attribute(const char* name, size_t index,
                                          jk_attribute* attribute) {
  return Guard([&] {
    *NotNull(attribute, "attribute") =
        DefaultOf(catalog::Find(NotNull(name, "name")), index);
  });
}

}  // extern "C"
}  // namespace jitkern::c_api
