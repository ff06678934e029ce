// Kernels, pool types and attributes as text, and kernels from text.
#include <ostream>
#include <string>

#include "helper/catalog/registry.h"
#include "jit/base/error.h"
#include "jit/base/kernel_list.h"

namespace jitkern {

const char* to_string(KernelType type) {
  if (type == kNone) return "kNone";
  if (const char* name = BuiltInName(type)) return name;
  return catalog::Find(type).name();
}

const char* to_string(SeqPoolType type) {
  switch (type) {
    case kNonePoolType:
      return "kNonePoolType";
    case kSum:
      return "kSum";
    case kAvg:
      return "kAvg";
    case kSqrt:
      return "kSqrt";
  }
  Fail({"to_string: no pool type has the id ", int{type}});
}

KernelType to_kerneltype(const std::string& name) {
  return catalog::Find(name).type;
}

std::ostream& operator<<(std::ostream& out, const gru_attr_t& attr) {
  return out << "d=" << attr.d << " act_gate=" << to_string(attr.act_gate)
             << " act_cand=" << to_string(attr.act_cand);
}

std::ostream& operator<<(std::ostream& out, const lstm_attr_t& attr) {
  return out << gru_attr_t(attr.d, attr.act_gate, attr.act_cand)
             << " act_cell=" << to_string(attr.act_cell)
             << " use_peephole=" << (attr.use_peephole ? "true" : "false");
}

std::ostream& operator<<(std::ostream& out, const seq_pool_attr_t& attr) {
  return out << "w=" << attr.w << " type=" << to_string(attr.type)
             << " h=" << attr.h;
}

std::ostream& operator<<(std::ostream& out, const emb_seq_pool_attr_t& attr) {
  return out << "table_height=" << attr.table_height
             << " table_width=" << attr.table_width
             << " index_height=" << attr.index_height
             << " index_width=" << attr.index_width
             << " out_width=" << attr.out_width
             << " pool_type=" << to_string(attr.pool_type);
}

std::ostream& operator<<(std::ostream& out, const sgd_attr_t& attr) {
  return out << "param_height=" << attr.param_height
             << " param_width=" << attr.param_width
             << " grad_height=" << attr.grad_height
             << " grad_width=" << attr.grad_width
             << " selected_rows_size=" << attr.selected_rows_size;
}

std::ostream& operator<<(std::ostream& out, const matmul_attr_t& attr) {
  return out << "m=" << attr.m << " n=" << attr.n << " k=" << attr.k
             << (attr.packed_weight != nullptr ? " packed" : "");
}

}  // namespace jitkern
