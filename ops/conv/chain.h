// Runs convolutions that feed each other a band of rows at a time, so that the
// images between them stay in L2.
//
// That pays around a depthwise convolution, which does too little work to hide
// the time that its images take to come from further away.
#ifndef JITKERN_OPS_CONV_CHAIN_H_
#define JITKERN_OPS_CONV_CHAIN_H_

#include <cstddef>
#include <span>

#include "ops/conv/engine.h"

namespace jitkern::internal {

// Any convolution, a depthwise one, and a pointwise one.
constexpr size_t kMaxLinks = 3;

// Whether `second` should be the link after `first`, which `follows` another or
// starts a chain.
bool MayChain(const ConvDesc& first, bool follows, const ConvDesc& second);

// The x of each is the y of the one before, and has no other reader.
struct ConvLink {
  const ConvEngine* engine;
  ConvArgs args;
};

// `link_bytes` is the most that a link needs for a task.
WorkspaceNeeds ChainNeeds(size_t link_bytes, size_t epilogue_bytes);

// Writes the last y alone, with the bits that the links would give one by one.
// Returns false, having done nothing, if those are as fast. The epilogue and
// the workspace are the last link's.
bool RunChain(std::span<const ConvLink> links, const Executor& executor,
              const BlockEpilogue& epilogue);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_CHAIN_H_
