// Prints results as they come, and collects them as JSON.
#ifndef JITKERN_BENCH_COMPARE_REPORT_H_
#define JITKERN_BENCH_COMPARE_REPORT_H_

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "bench/compare/families.h"
#include "bench/compare/modules.h"

namespace compare {

class Report {
 public:
  // With `every_contender`, each one's time and error follow a row.
  Report(const std::vector<Module>& modules, size_t rows, bool every_contender);
  ~Report();

  void Add(const Row& row, const Problem& problem,
           const std::vector<Contender>& contenders);

  // Prints each family against its target, and writes the JSON unless the path
  // is empty.
  void Finish(const std::string& json_path);

 private:
  std::unique_ptr<nlohmann::ordered_json> json_;
  size_t rows_;
  size_t rows_done_ = 0;
  bool every_contender_;
};

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_REPORT_H_
