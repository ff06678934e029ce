#include "bench/compare/report.h"

#include <cpuinfo.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace compare {
namespace {

using Json = nlohmann::ordered_json;

constexpr double kFloor = 0.95;  // that no shape's ratio should fall below
// The most that our error may be, over the rival's.
constexpr double kMostError = 1.25;
// The most that one more row may add to the time of each.
constexpr double kCliff = 1.25;

std::string Format(const char* format, double value) {
  char text[32];
  std::snprintf(text, sizeof text, format, value);
  return text;
}

std::string Duration(double seconds) {
  if (seconds < 1e-6) return Format("%.1f ns", seconds * 1e9);
  if (seconds < 1e-3) return Format("%.2f us", seconds * 1e6);
  return Format("%.2f ms", seconds * 1e3);
}

// A dash for a figure that the row does not have.
std::string Cell(const Json& row, const char* key, const char* format) {
  return row.contains(key) ? Format(format, row[key]) : "-";
}

// The limit that binds is the slower one. One that is timed in several ways is
// the fastest of them.
const Contender* Limit(const std::vector<Contender>& contenders) {
  std::map<std::string, const Contender*> limits;
  for (const Contender& c : contenders) {
    if (c.role != Role::kLimit) continue;
    const Contender*& best = limits[c.variant];
    if (best == nullptr || c.seconds < best->seconds) best = &c;
  }
  const Contender* limit = nullptr;
  for (const auto& [name, c] : limits) {
    if (limit == nullptr || c->seconds > limit->seconds) limit = c;
  }
  return limit;
}

Json Describe(const Row& row, const Problem& p,
              const std::vector<Contender>& contenders) {
  const Contender& ours = *Fastest(Role::kOurs, contenders);
  Json json = {{"family", row.family->id},
               {"kernel", row.kernel->name},
               {"shape", row.shape_text()},
               {"implementation", ours.variant},
               {"seconds", ours.seconds}};
  if (p.flops() > 0) json["gflops"] = p.flops() / ours.seconds / 1e9;
  if (p.op == Op::kPack) json["ns_a_weight"] = ours.seconds * 1e9 / p.n / p.k;
  if (p.op == Op::kAttention)
    json["workspace_kib"] = static_cast<double>(ours.workspace_bytes) / 1024;
  if (const Contender* fewer = Fastest(Role::kOneRowFewer, contenders))
    json["step"] = (ours.seconds / p.m) / (fewer->seconds / (p.m - 1));
  const Contender* limit = Limit(contenders);
  if (const Contender* rival = Fastest(Role::kRival, contenders)) {
    json["rival"] = rival->name;
    json["rival_seconds"] = rival->seconds;
    json["ratio"] = rival->seconds / ours.seconds;
    if (p.is_quantized() && row.family->has_peers() && rival->error > 0)
      json["error_ratio"] = ours.error / rival->error;
    json["target"] = row.family->TargetRatio(
        rival->seconds, limit != nullptr ? limit->seconds : 0);
  }
  if (limit != nullptr) {
    json["limit"] = limit->variant;
    json["percent_of_limit"] = 100 * limit->seconds / ours.seconds;
  }
  for (const Contender& c : contenders) {
    if (c.role == Role::kAside && c.variant == "Intrinsic")
      json["intrinsic_ratio"] = c.seconds / ours.seconds;
    if (c.role == Role::kRival && c.is_right()) {
      Json& best = json["rivals"][c.name];
      if (best.is_null() || c.seconds < best) best = c.seconds;
    }
  }
  return json;
}

// The figures that few rows have.
std::string Notes(const Json& row) {
  std::string notes;
  for (const auto& [key, format] :
       {std::pair{"error_ratio", "; error x%.2f"},
        std::pair{"step", "; time a row x%.2f"},
        std::pair{"ns_a_weight", "%.2f ns a weight"},
        std::pair{"workspace_kib", "; workspace %.0f KiB"}}) {
    if (row.contains(key)) notes += Format(format, row[key]);
  }
  return notes;
}

void PrintContenders(std::vector<Contender> contenders) {
  std::ranges::stable_sort(contenders, {}, &Contender::seconds);
  for (const Contender& c : contenders) {
    std::printf("%10s%-36s %10s", "", c.label().c_str(),
                c.is_right() ? Duration(c.seconds).c_str() : "wrong");
    if (c.error > 0) std::printf("  error %.1e", c.error);
    std::printf("\n");
  }
}

double GeometricMean(const std::vector<double>& values) {
  double mean = 1;
  for (const double value : values)
    mean *= std::pow(value, 1.0 / static_cast<double>(values.size()));
  return mean;
}

void Summarise(const Json& rows, Json& family) {
  std::vector<double> ratios;
  std::vector<double> targets;
  Json worst = Json::object();
  for (const Json& row : rows) {
    if (row["family"] != family["id"] || !row.contains("ratio")) continue;
    ratios.push_back(row["ratio"]);
    targets.push_back(row["target"]);
    for (const char* key : {"error_ratio", "step"}) {
      if (row.contains(key)) worst[key] = std::max(worst[key], row[key]);
    }
  }
  if (ratios.empty()) return;
  const double mean = GeometricMean(ratios);
  const double lowest = std::ranges::min(ratios);
  const double target = GeometricMean(targets);
  // Only a family that races jitkern itself may aim below the floor.
  const double floor =
      family["against"] == "peers" ? kFloor : std::min(kFloor, target);
  family["mean"] = mean;
  family["target"] = target;
  family["lowest"] = lowest;
  family["worst"] = worst;
  family["verdict"] = worst.value("error_ratio", 0.0) > kMostError
                          ? "less accurate"
                      : mean < target                     ? "below target"
                      : lowest < floor                    ? "a shape loses"
                      : worst.value("step", 0.0) > kCliff ? "has a cliff"
                                                          : "met";
}

const char* Against(const Family& family) {
  if (family.has_peers()) return "peers";
  return family.match == Match::kBudget ? "budget" : "itself";
}

constexpr const char* kRowFormat =
    "%7s %-35s %10s  %-14s %10s %6s %6s %9s %7s %5s %s\n";
constexpr const char* kFamilyFormat = "%-36s %6s %6s %6s  %s\n";

}  // namespace

Report::Report(const std::vector<Module>& modules, size_t rows,
               bool every_contender)
    : json_(std::make_unique<Json>()),
      rows_(rows),
      every_contender_(every_contender) {
  const char* cpu = cpuinfo_initialize() ? cpuinfo_get_package(0)->name : "";
  const char* isa = jitkern::to_string(jitkern::ActiveIsa());
  *json_ = {{"isa", isa},
            {"versions", Json::object()},
            {"skipped", Json::object()},
            {"families", Json::array()},
            {"rows", Json::array()}};
  std::printf("%s, %s\n", cpu, isa);
  for (const Module& module : modules) {
    if (module.role != Role::kRival) continue;
    (*json_)[module.enter != nullptr ? "versions" : "skipped"][module.name] =
        module.version;
    if (module.enter == nullptr)
      std::printf("Skipping %s: %s\n", module.name.c_str(),
                  module.version.c_str());
  }
  std::printf(kRowFormat, "", "", "jitkern", "fastest rival", "", "ratio",
              "target", "intrinsic", "GOP/s", "share", "of limit");
}

Report::~Report() = default;

void Report::Add(const Row& row, const Problem& problem,
                 const std::vector<Contender>& contenders) {
  const Json json = Describe(row, problem, contenders);
  Json& families = (*json_)["families"];
  if (families.empty() || families.back()["id"] != row.family->id) {
    families.push_back({{"id", row.family->id},
                        {"title", row.family->title},
                        {"against", Against(*row.family)}});
  }
  (*json_)["rows"].push_back(json);

  const std::string progress =
      std::to_string(++rows_done_) + "/" + std::to_string(rows_);
  std::printf(
      kRowFormat, progress.c_str(), row.name().c_str(),
      Duration(json["seconds"]).c_str(), json.value("rival", "none").c_str(),
      json.contains("rival") ? Duration(json["rival_seconds"]).c_str() : "-",
      Cell(json, "ratio", "%.2f").c_str(), Cell(json, "target", "%.2f").c_str(),
      Cell(json, "intrinsic_ratio", "%.2f").c_str(),
      Cell(json, "gflops", "%.1f").c_str(),
      Cell(json, "percent_of_limit", "%.0f%%").c_str(),
      (json.value("limit", "") + Notes(json)).c_str());
  if (every_contender_) PrintContenders(contenders);
  std::fflush(stdout);
}

void Report::Finish(const std::string& json_path) {
  std::printf("\n");
  std::printf(kFamilyFormat, "", "mean", "target", "lowest", "");
  for (Json& family : (*json_)["families"]) {
    Summarise((*json_)["rows"], family);
    std::printf(kFamilyFormat, family.value("title", "").c_str(),
                Cell(family, "mean", "%.2f").c_str(),
                Cell(family, "target", "%.2f").c_str(),
                Cell(family, "lowest", "%.2f").c_str(),
                family.value("verdict", "no rival").c_str());
  }
  if (json_path.empty()) return;
  std::ofstream file(json_path);
  if (!(file << json_->dump(1) << std::endl))
    throw std::runtime_error("cannot write " + json_path);
}

}  // namespace compare
