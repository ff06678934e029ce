#include "ops/gemm/products.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "ops/parallel.h"

namespace jitkern::internal {
namespace {

// Loading an element, or quantizing one, costs about so many multiply-adds.
constexpr double kLoadCost = 8;
constexpr double kQuantizeCost = 32;
// Fewer rows would not hide the time that their strip of B takes to come.
constexpr int64_t kLeastRows = 32;

double CostOf(const GemmArgs& args, int64_t rows) {
  const auto m = static_cast<double>(rows);
  const auto n = static_cast<double>(args.n);
  return (m * n + kLoadCost * (m + n)) * static_cast<double>(args.k + 1) *
         static_cast<double>(args.batch);
}

// The items of some rows of each matrix. An item is one micro-kernel's part of
// C, and they go as the block loop does: down a strip, along the strips of a
// band of rows, and through the bands.
class Grid {
 public:
  Grid(int64_t batch, IndexRange rows, int64_t mr, int64_t strips)
      : rows_(rows),
        mr_(mr),
        strips_(strips),
        tiles_(CeilDiv(rows.size, mr)),
        bands_(CeilDiv(rows.size, kMaxBlockRows)),
        all_bands_(batch * bands_),
        band_tiles_(CeilDiv(tiles_, bands_)) {}

  int64_t all_strips() const { return all_bands_ * strips_; }
  int64_t items() const { return all_strips() * band_tiles_; }

  // Calls visit(matrices, rows, strips).
  template <class Visit>
  void ForEachBox(IndexRange run, Visit visit) const {
    ForEachRectangle(
        run, strips_ * band_tiles_, [&](IndexRange bands, IndexRange in_band) {
          ForEachRectangle(
              in_band, band_tiles_, [&](IndexRange strips, IndexRange tiles) {
                if (bands_ == 1) return visit(bands, Rows(0, tiles), strips);
                for (int64_t i = bands.start; i < End(bands); ++i) {
                  const IndexRange rows = Rows(i % bands_, tiles);
                  if (rows.size > 0)
                    visit(IndexRange{i / bands_, 1}, rows, strips);
                }
              });
        });
  }

 private:
  // A band that is one tile short has an empty item in each strip.
  IndexRange Rows(int64_t band, IndexRange tiles) const {
    const IndexRange own = Parts({0, tiles_}, bands_, {band, 1});
    const IndexRange rows =
        InUnits(Parts(own, band_tiles_, tiles), mr_, rows_.size);
    return {rows_.start + rows.start, rows.size};
  }

  IndexRange rows_;
  int64_t mr_;
  int64_t strips_;
  int64_t tiles_;
  int64_t bands_;
  int64_t all_bands_;
  int64_t band_tiles_;
};

// An item covers its rows in all the calls, and in each the same share of the
// columns. So A is read once, and calls of one width meet at the same place.
class Multiplier {
 public:
  Multiplier(std::span<const GemmCall> calls, Span<Expert> experts)
      : calls_(calls), experts_(experts) {
    int64_t widest = 0;
    for (const GemmCall& call : calls) {
      const GemmPlan plan = call.Plan();
      mr_ = std::max<int64_t>(mr_, plan.tile.mr);
      strip_ = std::lcm<int64_t>(strip_, plan.tile.nr);
      least_columns_ = std::max(least_columns_, plan.least_columns);
      widest = std::max(widest, call.args().n);
    }
    strips_ = CeilDiv(widest, strip_);
  }

  Items ItemsOf(double cost) const {
    int64_t count = 0;
    int64_t strips = 0;
    ForEachGrid([&](const Grid& grid, const Expert* /*expert*/) {
      count += grid.items();
      strips += grid.all_strips();
    });
    const int64_t in_strip = count / strips;
    const int64_t least_run =
        std::max(in_strip * CeilDiv(least_columns_, strip_),
                 std::min(in_strip, CeilDiv(kLeastRows, mr_)));
    return {count, cost, least_run, in_strip};
  }

  void operator()(IndexRange run, std::byte* scratch) const {
    ForEachGrid([&](const Grid& grid, const Expert* expert) {
      const auto multiply = [&](IndexRange matrices, IndexRange rows,
                                IndexRange strips) {
        for (const GemmCall& call : calls_) {
          const IndexRange columns = ColumnsOf(call, strips);
          if (columns.size <= 0) continue;
          call.Multiply({matrices, rows, columns},
                        expert != nullptr ? *expert : call.weights(), scratch);
        }
      };
      grid.ForEachBox(Intersect(run, {0, grid.items()}), multiply);
      run.start -= grid.items();
    });
  }

 private:
  // Calls visit(grid, expert), with null where there are no experts.
  template <class Visit>
  void ForEachGrid(Visit visit) const {
    const GemmArgs& args = calls_.front().args();
    if (experts_.empty())
      return visit(Grid(args.batch, {0, args.m}, mr_, strips_), nullptr);
    int64_t row = 0;
    for (const Expert& expert : experts_) {
      if (expert.rows > 0)
        visit(Grid(1, {row, expert.rows}, mr_, strips_), &expert);
      row += expert.rows;
    }
  }

  IndexRange ColumnsOf(const GemmCall& call, IndexRange strips) const {
    const int64_t n = call.args().n;
    return InUnits(Parts({0, CeilDiv(n, strip_)}, strips_, strips), strip_, n);
  }

  const std::span<const GemmCall> calls_;
  const Span<Expert> experts_;
  int64_t mr_ = 1;
  int64_t least_columns_ = 0;
  int64_t strip_ = kPanelWidth;  // its columns
  int64_t strips_;               // of the widest call
};

// Calls visit(call) for each one that stages A, and not as the one before.
template <class Visit>
void ForEachStager(std::span<GemmCall> calls, Visit visit) {
  for (size_t i = 0; i < calls.size(); ++i) {
    if (calls[i].stages() && (i == 0 || !calls[i].QuantizesLike(calls[i - 1])))
      visit(calls[i]);
  }
}

WorkspaceNeeds NeedsOf(std::span<GemmCall> calls, Span<Expert> experts) {
  WorkspaceNeeds needs = {.cost = 0};
  ForEachStager(calls, [&](const GemmCall& call) {
    needs.shared_bytes += call.staged_bytes();
  });
  for (const GemmCall& call : calls) {
    needs.task_bytes = std::max(needs.task_bytes, call.epilogue.scratch_bytes);
    if (experts.empty()) needs.cost += CostOf(call.args(), call.args().m);
  }
  for (const Expert& expert : experts) {
    if (expert.rows > 0)
      needs.cost += CostOf(calls.front().args(), expert.rows);
  }
  return needs;
}

void PlaceStaged(std::span<GemmCall> calls, std::byte* room) {
  ForEachStager(calls, [&](GemmCall& call) {
    call.staged = room;
    room += call.staged_bytes();
  });
  for (size_t i = 1; i < calls.size(); ++i) {
    if (calls[i].staged == nullptr) calls[i].staged = calls[i - 1].staged;
  }
}

}  // namespace

void RunProducts(std::span<GemmCall> calls, const Executor& executor,
                 Span<Expert> experts) {
  const GemmCall& first = calls.front();
  const GemmArgs& args = first.args();
  const WorkspaceNeeds needs = NeedsOf(calls, experts);
  const Workspace workspace("Gemm", args.workspace, args.workspace_bytes, needs,
                            executor.threads());
  PlaceStaged(calls, workspace.shared());
  const int64_t rows = needs.shared_bytes > 0 ? first.rows_of_a() : 0;
  const auto stage = [&](IndexRange run, std::byte* /*scratch*/) {
    ForEachStager(calls, [&](const GemmCall& call) { call.Stage(run); });
  };
  // Cutting up a small product would take as long as multiplying it.
  if (calls.size() == 1 && experts.empty() &&
      UsefulTasks(needs.cost, executor.threads()) == 1) {
    stage({0, rows}, nullptr);
    return first.Multiply({{0, args.batch}, {0, args.m}, {0, args.n}},
                          first.weights(), workspace.Of(0));
  }
  const Multiplier multiply(calls, experts);
  const double stage_cost =
      kQuantizeCost * static_cast<double>(rows) * static_cast<double>(args.k);
  const Loop loops[] = {{{rows, stage_cost}, std::cref(stage)},
                        {multiply.ItemsOf(needs.cost), std::cref(multiply)}};
  ParallelRegion::Run(executor, loops, workspace);
}

}  // namespace jitkern::internal
