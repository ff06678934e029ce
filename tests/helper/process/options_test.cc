// The environment variables, Configure and Stats.
#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "helper/runtime/options.h"
#include "helper/runtime/runtime.h"
#include "jit/base/error.h"
#include "jitkern/gemm.h"
#include "jitkern/graph.h"
#include "tests/helper/process/fixture.h"
#include "tests/support/child.h"
#include "tests/support/errors.h"
#include "tests/support/probe.h"

namespace jitkern::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

using Settings = Process;

std::string With(const char* variable, const std::string& value,
                 const std::function<void()>& body) {
  return InChild([&] {
    setenv(variable, value.c_str(), 1);
    body();
  });
}

TEST_F(Settings, ByDefaultCodeIsGeneratedInSilence) {
  const std::string errors = InChild([] {
    EXPECT_EQ(Probe(57).Implementation(), "JitCode");
    EXPECT_EQ(ActiveIsa(), DetectIsa());
    EXPECT_EQ(Stats().kernels_generated, 1);
    EXPECT_EQ(Stats().code_bytes, getpagesize());
  });
  EXPECT_EQ(errors, "");
}

TEST_F(Settings, MaxIsaCapsButNeverRaises) {
  With("JITKERN_MAX_ISA", "scalar", [] {
    EXPECT_EQ(Probe(57).Implementation(), "Refer");
    EXPECT_EQ(Stats().fallbacks.scalar_isa, 1);
  });
  With("JITKERN_MAX_ISA", " AVX2\r\n",
       [] { EXPECT_EQ(ActiveIsa(), Isa::kAvx2); });
  With("JITKERN_MAX_ISA", "avx512",
       [] { EXPECT_EQ(ActiveIsa(), DetectIsa()); });
}

TEST_F(Settings, PastTheBudgetKeysGetIntrinsics) {
  With("JITKERN_CODE_BUDGET", "0", [] {
    EXPECT_EQ(Probe(57).Implementation(), "Intrinsic");
    EXPECT_EQ(Stats().code_bytes, 0);
    EXPECT_EQ(Stats().fallbacks.code_budget, 1);
  });
  With("JITKERN_CODE_BUDGET", "1", [] {
    for (int n = 1; n <= 300; ++n) EXPECT_TRUE(Probe(n).Works());
    EXPECT_EQ(Stats().code_bytes, 3 << 18);  // the rest is for objects
    EXPECT_EQ(Stats().kernels_generated + Stats().fallbacks.code_budget, 300);
    EXPECT_EQ(Probe(1).Implementation(), "JitCode");
    EXPECT_EQ(Probe(300).Implementation(), "Intrinsic");
  });
}

TEST_F(Settings, LookupsLeaveRoomForGemmAndPrograms) {
  With("JITKERN_CODE_BUDGET", "2", [] {
    for (int n = 1; Stats().fallbacks.code_budget == 0; ++n) Probe{n};
    const Gemm gemm({.n = 8, .k = 8, .activation = kVGelu});
    Graph graph;
    graph.Input("x", {8});
    graph.Define("y = x * x");
    graph.Output("y");
    const Program program = graph.Compile();
    EXPECT_EQ(Stats().fallbacks.code_budget, 1);
    EXPECT_LE(Stats().code_bytes, 2 << 20);
  });
}

TEST_F(Settings, GrowingLengthsSoonShareAKernel) {
  InChild([] {
    const auto softmax = [](int n) {
      return GetDefaultBestFunc<SoftmaxTuple<float>>(n);
    };
    for (int n = 1; n <= 4096; ++n) {
      softmax(n);
      GetDefaultBestFunc<MaskedSoftmaxTuple<float>>(n);
      GetDefaultBestFunc<CausalSoftmaxTuple<float>>(n);
      GetDefaultBestFunc<VAddTuple<float>>(n);
    }
    EXPECT_LT(Stats().kernels_generated, 4 * 150);
    EXPECT_LT(Stats().code_bytes, 8 << 20);
    EXPECT_EQ(softmax(1000), softmax(3001));
    EXPECT_NE(softmax(1000), softmax(1024));
    EXPECT_EQ(GetAllCandidateFuncsWithTypes<SoftmaxTuple<float>>(1000)[0].first,
              "JitCode");
  });
}

TEST_F(Settings, TuningAndFeaturesCanBeOverridden) {
  for (const Tuning& tuning : kTunings) {
    With("JITKERN_TUNING", Concat(" ", tuning.name, "\r\n"), [&tuning] {
      EXPECT_STREQ(GetRuntime().target.tuning.name, tuning.name);
    });
  }
  const Target both = {.isa = Isa::kAvx512, .features = {true, true}};
  EXPECT_EQ(ChooseTarget(both, {}).features, both.features);
  Options capped;
  capped.max_isa = Isa::kAvx2;
  EXPECT_EQ(ChooseTarget(both, capped).features, Features{.avx_vnni = true});
  With("JITKERN_DISABLE_FEATURES", "AVX_VNNI", [&] {
    EXPECT_EQ(ChooseTarget(both, {}).features, Features{.avx512_vnni = true});
  });
  With("JITKERN_DISABLE_FEATURES", "avx512_vnni, avx_vnni,",
       [&] { EXPECT_EQ(ChooseTarget(both, {}).features, Features()); });
}

TEST(Tuning, FollowsTheFamilyAndModel) {
  EXPECT_STREQ(TuningOf(Vendor::kAmd, 0x15, 0x60).name, "default");
  EXPECT_STREQ(TuningOf(Vendor::kAmd, 0x17, 0x31).name, "zen2");
  EXPECT_STREQ(TuningOf(Vendor::kAmd, 0x19, 0x01).name, "zen3");
  EXPECT_STREQ(TuningOf(Vendor::kAmd, 0x19, 0x50).name, "zen3");
  EXPECT_STREQ(TuningOf(Vendor::kAmd, 0x19, 0x11).name, "zen4");
  EXPECT_STREQ(TuningOf(Vendor::kAmd, 0x19, 0x61).name, "zen4");
  EXPECT_STREQ(TuningOf(Vendor::kAmd, 0x1a, 0x02).name, "zen5");
  EXPECT_STREQ(TuningOf(Vendor::kIntel, 6, 0x55).name, "intel_server");
  EXPECT_STREQ(TuningOf(Vendor::kIntel, 6, 0x97).name, "intel_client");
  EXPECT_STREQ(TuningOf(Vendor::kOther, 7, 0x3b).name, "default");
}

TEST_F(Settings, ABadValueIsAnErrorThatListsTheGoodOnes) {
  struct Row {
    const char *variable, *value, *advice;
  };
  for (const Row& row :
       {Row{"JITKERN_MAX_ISA", "sse9", "scalar, avx2, avx512"},
        Row{"JITKERN_CODE_BUDGET", "-1", "MiB"},
        Row{"JITKERN_CODE_BUDGET", "1.5", "MiB"},
        Row{"JITKERN_CODE_BUDGET", "99999999999999999999", "MiB"},
        Row{"JITKERN_TUNING", "zen9", "zen3, zen4"},
        Row{"JITKERN_DISABLE_FEATURES", "amx", "avx_vnni, avx512_vnni"},
        Row{"JITKERN_VERBOSE", "loud", "0, 1"},
        Row{"JITKERN_PERF_MAP", "2", "0, 1"},
        Row{"JITKERN_DUMP", "/dev/null/code", "Not a directory"}}) {
    With(row.variable, row.value, [&row] {
      for (int attempt = 0; attempt < 2; ++attempt) {
        EXPECT_TRUE(Refuses([] { Probe(57).Works(); },
                            {row.variable, row.value, row.advice}));
      }
    });
  }
}

TEST_F(Settings, ConfigureReplacesTheEnvironmentUntilFirstUse) {
  With("JITKERN_MAX_ISA", "scalar", [] {
    Options options;
    options.code_budget_mib = -1;
    EXPECT_TRUE(Refuses([&] { Configure(options); }, {"code_budget_mib = -1"}));
    options.code_budget_mib = 0;
    Configure(options);
    EXPECT_EQ(Probe(57).Implementation(), "Intrinsic");
    EXPECT_TRUE(Refuses([&] { Configure(options); }, {"too late"}));
  });
}

TEST_F(Settings, VerbosePrintsALineForEachNewKey) {
  const auto twice = [] { EXPECT_EQ(Probe(57).entry(), Probe(57).entry()); };
  EXPECT_THAT(
      With("JITKERN_VERBOSE", "1", twice),
      MatchesRegex("jitkern: SeqPool_f32_57_Sum: JitCode for avx[0-9]+, "
                   "[0-9]+ bytes, [0-9]+ us\n"));
  setenv("JITKERN_CODE_BUDGET", "0", 1);
  EXPECT_EQ(With("JITKERN_VERBOSE", "1", twice),
            "jitkern: SeqPool_f32_57_Sum: Intrinsic (code budget spent)\n");
}

TEST_F(Settings, VerboseSaysWhichKeysShareAKernel) {
  const auto look_up = [] {
    for (int n = 70; n < 80; ++n) GetDefaultBestFunc<VAddTuple<float>>(n);
  };
  EXPECT_THAT(With("JITKERN_VERBOSE", "1", look_up),
              HasSubstr("VAdd_f32_79: JitCode, shared with VAdd_f32_short\n"));
}

TEST_F(Settings, ObjdumpReadsADump) {
  const std::string dump = folder_ + "/new/folder";
  With("JITKERN_DUMP", dump, [] { GetDefaultBestFunc<VExpTuple<float>>(57); });
  ASSERT_EQ(std::system(Concat("objdump -D -b binary -m i386:x86-64 '", dump,
                               "/VExp_f32_57.bin' >'", dump, "/text'")
                            .c_str()),
            0);
  const std::string text = Read(dump + "/text");
  EXPECT_THAT(text, ContainsRegex("vfmadd.*vzeroupper.*ret"));
  EXPECT_THAT(text, Not(HasSubstr("(bad)")));
}

TEST_F(Settings, ADumpThatFailsLaterIsReportedAndHarmless) {
  const std::string errors = With("JITKERN_DUMP", folder_, [this] {
    ActiveIsa();
    std::filesystem::remove(folder_);
    EXPECT_TRUE(Probe(57).Works());
  });
  EXPECT_THAT(errors, ContainsRegex("JITKERN_DUMP: cannot write to .*"
                                    "SeqPool_f32_57_Sum.bin: No such file"));
}

std::string OwnPerfMap() { return Concat("/tmp/perf-", getpid(), ".map"); }

TEST_F(Settings, ThePerfMapNamesEachKernel) {
  With("JITKERN_PERF_MAP", "1", [] {
    std::filesystem::remove(OwnPerfMap());
    std::ostringstream line;
    line << std::hex << reinterpret_cast<uintptr_t>(Probe(57).entry())
         << " [0-9a-f]+ jitkern_SeqPool_f32_57_Sum\n";
    EXPECT_THAT(Read(OwnPerfMap()), MatchesRegex(line.str()));
    std::filesystem::remove(OwnPerfMap());
  });
}

// Its name is easy to guess, in a folder that everyone may write to.
TEST_F(Settings, ThePerfMapIsNotWrittenThroughALink) {
  With("JITKERN_PERF_MAP", "1", [this] {
    std::filesystem::remove(OwnPerfMap());
    std::filesystem::create_symlink(folder_ + "/other", OwnPerfMap());
    EXPECT_TRUE(Refuses([] { ActiveIsa(); }, {"PERF_MAP", OwnPerfMap()}));
    std::filesystem::remove(OwnPerfMap());
  });
}

}  // namespace
}  // namespace jitkern::test
