// The one place that includes Xbyak. Its namespace is renamed, so that its
// inline functions never merge with those of a host that has another version.
#ifndef JITKERN_GEN_X86_XBYAK_H_
#define JITKERN_GEN_X86_XBYAK_H_

#define Xbyak JitkernXbyak

// Declared first so that its checks are not copied into every address.
namespace Xbyak {
class RegExp;
[[gnu::noinline]] RegExp operator+(const RegExp& a, const RegExp& b);
}  // namespace Xbyak

#include <xbyak/xbyak.h>
#include <xbyak/xbyak_util.h>

#endif  // JITKERN_GEN_X86_XBYAK_H_
