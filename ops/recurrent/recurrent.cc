#include "jitkern/recurrent.h"

#include <algorithm>
#include <span>
#include <utility>

#include "helper/runtime/runtime.h"
#include "jit/base/error.h"
#include "jitkern/kernels.h"
#include "ops/gemm/block_kernels.h"
#include "ops/gemm/panels.h"
#include "ops/parallel.h"
#include "ops/recurrent/weights.h"

namespace jitkern {
namespace internal {
namespace {

// The passes over the chunks in one parallel region. Each takes some stack.
constexpr int kPassesInRegion = 8;

RecurrentDesc Checked(const RecurrentDesc& desc) {
  constexpr int64_t kMaxSize = 1 << 20;
  CheckRange("Recurrent", "input_size", desc.input_size, 1, kMaxSize);
  CheckRange("Recurrent", "hidden_size", desc.hidden_size, 1, kMaxSize);
  CheckEnum("Recurrent", "cell", desc.cell, RecurrentCell::kGru);
  CheckEnum("Recurrent", "direction", desc.direction,
            Direction::kBidirectional);
  const bool is_lstm = desc.cell == RecurrentCell::kLstm;
  if (is_lstm ? desc.linear_before_reset : desc.peepholes) {
    Fail({"Recurrent: ", is_lstm ? "an LSTM has no linear_before_reset"
                                 : "a GRU has no peepholes"});
  }
  return desc;
}

// A null `from` stands for zeros.
void CopyOrClear(const float* from, int64_t count, float* to) {
  if (from != nullptr) {
    std::copy_n(from, count, to);
  } else {
    std::fill_n(to, count, 0.0F);
  }
}

// The kernels for a chunk of so many units.
struct Cell {
  Cell(const RecurrentDesc& desc, int units)
      : lstm_attr(units, kVSigmoid, kVTanh, kVTanh, desc.peepholes),
        gru_attr(units, kVSigmoid, kVTanh) {
    const bool is_lstm = desc.cell == RecurrentCell::kLstm;
    add_gates = GetDefaultBestFunc<VAddTuple<float>>((is_lstm ? 4 : 2) * units);
    if (is_lstm) {
      lstm = GetDefaultBestFunc<LSTMCtHtTuple<float>>(lstm_attr);
      return;
    }
    add_state = GetDefaultBestFunc<VAddTuple<float>>(units);
    reset = GetDefaultBestFunc<GRUHtPart1Tuple<float>>(gru_attr);
    update = GetDefaultBestFunc<GRUHtPart2Tuple<float>>(gru_attr);
  }

  lstm_attr_t lstm_attr;
  gru_attr_t gru_attr;
  VAddTuple<float>::func_type add_gates;
  VAddTuple<float>::func_type add_state = nullptr;
  LSTMCtHtTuple<float>::func_type lstm = nullptr;
  GRUHtPart1Tuple<float>::func_type reset = nullptr;
  GRUHtPart2Tuple<float>::func_type update = nullptr;
};

// The product of each step with packed weights of one shape. It is planned
// once, since for a small layer that takes as long as the product does.
class StepProduct {
 public:
  StepProduct(const BlockKernels& kernels, int64_t m, int64_t n, int64_t k)
      : kernels_(kernels.precompiled()),
        problem_(PackedProblem(m, n, k)),
        plan_(PlanGemm(GetRuntime().target, kernels_.geometry, problem_, m, n)),
        generated_(kernels.Generated(plan_.kind)),
        few_rows_(generated_ != nullptr && m <= kFewRows ? (*generated_)[m]
                                                         : nullptr) {}

  void Run(const float* a, const PackedWeights& b, const float* bias, float* c,
           int64_t ldc) const {
    if (few_rows_ != nullptr) {
      Block block = block_;
      block.a = a;
      block.b = Panels::Of(b)->data;
      block.c = c;
      block.c_stride = ldc * kFloatBytes;
      block.bias = bias;
      return few_rows_(&block);
    }
    RunGemm({.problem = problem_,
             .plan = plan_,
             .kernels = kernels_,
             .a = a,
             .b = {.data = Panels::Of(b)->data, .bias = bias},
             .c = c,
             .c_stride = ldc * kFloatBytes,
             .generated = generated_},
            {0, problem_.m}, {0, problem_.n});
  }

 private:
  const MicroKernels& kernels_;
  const GemmProblem problem_;
  const GemmPlan plan_;
  const GeneratedBlocks* const generated_;
  // Few rows make one block, and are done so soon that the block loop shows.
  const BlockKernel few_rows_;
  const Block block_ = {.m = problem_.m,
                        .n = problem_.n,
                        .k = problem_.k,
                        .a_stride = problem_.a_stride,
                        .b_stride = problem_.b_stride};
};

}  // namespace

class RecurrentEngine {
 public:
  explicit RecurrentEngine(const RecurrentDesc& desc)
      : desc_(Checked(desc)),
        chunks_(CeilDiv(desc.hidden_size, kChunkUnits)),
        columns_(DirectionCount(desc) * GateCount(desc) * desc.hidden_size),
        pitch_(SpreadFloats(columns_)),
        gemm_({.n = kDynamic,
               .k = kDynamic,
               .transpose_b = true,
               .bias = true,
               .reproducible = true}),
        kernels_(gemm_.desc()),
        cell_(desc, static_cast<int>(UnitsOf(desc, 0).size)),
        last_cell_(desc, static_cast<int>(UnitsOf(desc, chunks_ - 1).size)) {}

  const RecurrentDesc& desc() const { return desc_; }

  static RecurrentWeights Share(RecurrentPanels panels) {
    RecurrentWeights weights;
    weights.panels_ = std::make_shared<RecurrentPanels>(std::move(panels));
    return weights;
  }

  RecurrentWeights Pack(const RecurrentSource& source,
                        const Executor& executor) const {
    RecurrentPanels panels = ArrangeRecurrent(desc_, source);
    PackMatrices(gemm_, panels, executor);
    return Share(std::move(panels));
  }

  // The input's sums for all steps, the recurrent sums, and three states.
  WorkspaceNeeds Needs(const RecurrentArgs& args) const {
    CheckSize("Recurrent", "steps", args.steps);
    CheckSize("Recurrent", "batch", args.batch);
    CheckBytes("Recurrent", "steps x batch x gates",
               {std::max<int64_t>(args.steps, 1), args.batch,
                pitch_ + desc_.input_size},
               32);
    const int64_t floats =
        (args.steps + 1) * args.batch * pitch_ +
        3 * DirectionCount(desc_) * args.batch * desc_.hidden_size;
    return {.shared_bytes = floats * sizeof(float)};
  }

  void Run(const RecurrentArgs& args, const Executor& executor) const {
    const WorkspaceNeeds needs = Needs(args);
    Check(args);
    const Workspace workspace("Recurrent", args.workspace, args.workspace_bytes,
                              needs, 1);
    Job(*this, args, reinterpret_cast<float*>(workspace.shared()))
        .Run(executor);
  }

 private:
  class Job {
   public:
    Job(const RecurrentEngine& engine, const RecurrentArgs& args, float* memory)
        : engine_(engine),
          desc_(engine.desc_),
          args_(args),
          packed_(*args.weights->panels_),
          hidden_(desc_.hidden_size),
          states_(DirectionCount(desc_) * args.batch * hidden_),
          inputs_(memory),
          sums_(inputs_ + args.steps * args.batch * engine.pitch_),
          h_(sums_ + args.batch * engine.pitch_),
          c_(h_ + 2 * states_),
          products_(Plan(0)),
          last_products_(Plan(engine.chunks_ - 1)) {}

    void Run(const Executor& executor) const {
      CopyOrClear(args_.initial_h, states_, h_);
      CopyOrClear(args_.initial_c, states_, c_);
      Multiply(args_.steps * args_.batch, args_.x, packed_.input,
               packed_.input_bias.data(), inputs_, executor);
      const int64_t passes =
          args_.batch > 0 ? args_.steps * passes_in_step() : 0;
      ForEachPart({0, passes}, kPassesInRegion,
                  [&](IndexRange part) { RunPasses(part, executor); });
      if (args_.final_h != nullptr)
        std::copy_n(StateAfter(args_.steps), states_, args_.final_h);
      if (args_.final_c != nullptr) std::copy_n(c_, states_, args_.final_c);
    }

   private:
    struct Products {
      StepProduct gates;
      StepProduct state;
    };

    struct Chunk {
      const RecurrentPanels::Chunk& weights;
      const Cell& cell;
      const Products& products;
      int64_t direction;
      int64_t step;       // of the sequence
      int64_t next_step;  // or the same, at its end
      IndexRange units;
      int64_t column;
      float* h;
      float* next_h;
    };

    Products Plan(int64_t chunk) const {
      const int64_t rows = std::max<int64_t>(args_.batch, 1);
      const int64_t units = UnitsOf(desc_, chunk).size;
      const int gates = GateCount(desc_) - ResetsFirst(desc_);
      return {{engine_.kernels_, rows, gates * units, hidden_},
              {engine_.kernels_, rows, units, hidden_}};
    }

    // A step is one pass over the chunks, or two if it resets first.
    int passes_in_step() const { return ResetsFirst(desc_) ? 2 : 1; }
    // Every other step goes backwards, and so starts with what is still in the
    // cache.
    bool GoesBackwards(int64_t pass) const {
      return pass / passes_in_step() % 2 != 0;
    }

    // They share one call of the executor, since a call takes longer than
    // waiting for the pass before.
    void RunPasses(IndexRange passes, const Executor& executor) const {
      // Of loading a weight, which is in L2, in multiply-adds.
      constexpr int64_t kLoadCost = 3;
      const double cost = static_cast<double>(engine_.columns_ * hidden_) *
                          static_cast<double>(args_.batch + kLoadCost);
      Loop loops[kPassesInRegion];
      for (int64_t pass = passes.start; pass < End(passes); ++pass) {
        loops[pass - passes.start] = {
            {.count = std::ssize(packed_.chunks),
             .cost = cost,
             .backwards = GoesBackwards(pass)},
            [this, pass](IndexRange chunks, std::byte* /*scratch*/) {
              RunChunks(pass, chunks);
            }};
      }
      ParallelRegion::Run(executor, std::span(loops).first(passes.size), {});
    }

    void RunChunks(int64_t pass, IndexRange chunks) const {
      const int64_t done = pass / passes_in_step();
      const bool backwards = GoesBackwards(pass);
      for (int64_t i = 0; i < chunks.size; ++i) {
        const int64_t index =
            backwards ? End(chunks) - 1 - i : chunks.start + i;
        const int64_t direction = index < engine_.chunks_ ? 0 : 1;
        const IndexRange units =
            UnitsOf(desc_, index - direction * engine_.chunks_);
        const bool reverses =
            direction == 1 || desc_.direction == Direction::kReverse;
        const auto step_after = [&](int64_t steps) {
          return reverses ? args_.steps - 1 - steps : steps;
        };
        const bool is_last = End(units) == hidden_;
        const Chunk chunk = {
            .weights = packed_.chunks[index],
            .cell = is_last ? engine_.last_cell_ : engine_.cell_,
            .products = is_last ? last_products_ : products_,
            .direction = direction,
            .step = step_after(done),
            .next_step = step_after(std::min(done + 1, args_.steps - 1)),
            .units = units,
            .column = GateCount(desc_) * (direction * hidden_ + units.start),
            .h = StateAfter(done),
            .next_h = StateAfter(done + 1)};
        pass % passes_in_step() == 0 ? Advance(chunk)
                                     : AdvanceAfterReset(chunk);
      }
    }

    // Two arrays hold h in turn.
    float* StateAfter(int64_t steps) const { return h_ + steps % 2 * states_; }

    const float* InputSums(const Chunk& chunk, int64_t step,
                           int64_t row) const {
      return inputs_ + (step * args_.batch + row) * engine_.pitch_ +
             chunk.column;
    }

    // The sums of a long sequence have left L2, and the hardware does not
    // follow such short pieces of them.
    void PrefetchNextStep(const Chunk& chunk, int64_t row) const {
      const float* sums = InputSums(chunk, chunk.next_step, row);
      const int64_t count = GateCount(desc_) * chunk.units.size;
      for (int64_t i = 0; i < count; i += kLineFloats)
        __builtin_prefetch(sums + i, /*rw=*/0, /*locality=*/2);
    }

    void Multiply(int64_t rows, const float* a, const GateMatrix& b,
                  const float* bias, float* c,
                  const Executor& executor = Executor()) const {
      GemmArgs args = {
          .m = rows, .k = b.k, .a = a, .c = c, .ldc = engine_.pitch_};
      if (b.lent.empty()) {
        args.n = b.packed.n();
        args.packed = &b.packed;
        args.bias = bias;
        return engine_.gemm_.Run(args, executor);
      }
      for (const GateRows& gate : b.lent) {
        args.n = gate.count;
        args.b = gate.first;
        packed_.lent_gemm->Run(args, executor);
        const float sign = gate.is_negated ? -1 : 1;
        for (int64_t row = 0; row < rows; ++row) {
          float* sums = args.c + row * args.ldc;
          for (int64_t i = 0; i < gate.count; ++i)
            sums[i] = sign * sums[i] + bias[i];
        }
        args.c += gate.count;
        bias += gate.count;
      }
    }

    // `state` is h, or the reset one.
    void MultiplyStep(const StepProduct& product, const float* state,
                      const GateMatrix& b, const float* bias, float* c) const {
      if (!b.lent.empty()) return Multiply(args_.batch, state, b, bias, c);
      product.Run(state, b.packed, bias, c, engine_.pitch_);
    }

    // Calls visit(input's sums, recurrent sums, place in the states) for each
    // sequence that has this step. If `ends`, it then writes y.
    template <class Visit>
    void ForRows(const Chunk& chunk, bool ends, Visit visit) const {
      for (int64_t row = 0; row < args_.batch; ++row) {
        const int64_t at =
            (chunk.direction * args_.batch + row) * hidden_ + chunk.units.start;
        const bool goes_on =
            args_.lengths == nullptr || chunk.step < args_.lengths[row];
        if (goes_on) {
          visit(InputSums(chunk, chunk.step, row),
                sums_ + row * engine_.pitch_ + chunk.column, at);
          if (ends) PrefetchNextStep(chunk, row);
        } else {
          std::copy_n(chunk.h + at, chunk.units.size, chunk.next_h + at);
        }
        if (!ends || args_.y == nullptr) continue;
        CopyOrClear(goes_on ? chunk.next_h + at : nullptr, chunk.units.size,
                    args_.y + chunk.step * states_ + at);
      }
    }

    void Advance(const Chunk& chunk) const {
      const Cell& cell = chunk.cell;
      const auto units = static_cast<int>(chunk.units.size);
      MultiplyStep(chunk.products.gates,
                   chunk.h + chunk.direction * args_.batch * hidden_,
                   chunk.weights.gates, chunk.weights.bias.data(),
                   sums_ + chunk.column);
      ForRows(chunk, !ResetsFirst(desc_),
              [&](const float* input, float* sums, int64_t at) {
                cell.add_gates(input, sums, sums,
                               (cell.lstm != nullptr ? 4 : 2) * units);
                if (cell.lstm != nullptr) {
                  lstm_t step = {sums, c_ + at, c_ + at, chunk.next_h + at,
                                 chunk.weights.peepholes.data()};
                  return cell.lstm(&step, &cell.lstm_attr);
                }
                // A GRU has no cell state, so its place holds the reset one.
                float* state = sums + 2 * units;
                gru_t step = ResetsFirst(desc_)
                                 ? gru_t{sums, chunk.h + at, c_ + at}
                                 : gru_t{sums, state, state};
                cell.reset(&step, &cell.gru_attr);
                if (!ResetsFirst(desc_)) Update(chunk, input, sums, at);
              });
    }

    void AdvanceAfterReset(const Chunk& chunk) const {
      const int64_t state = 2 * chunk.units.size;
      MultiplyStep(chunk.products.state,
                   c_ + chunk.direction * args_.batch * hidden_,
                   chunk.weights.state, chunk.weights.bias.data() + state,
                   sums_ + chunk.column + state);
      ForRows(chunk, true, [&](const float* input, float* sums, int64_t at) {
        Update(chunk, input, sums, at);
      });
    }

    void Update(const Chunk& chunk, const float* input, float* sums,
                int64_t at) const {
      const Cell& cell = chunk.cell;
      const int units = cell.gru_attr.d;
      cell.add_state(input + 2 * units, sums + 2 * units, sums + 2 * units,
                     units);
      gru_t step = {sums, chunk.h + at, chunk.next_h + at};
      cell.update(&step, &cell.gru_attr);
    }

    const RecurrentEngine& engine_;
    const RecurrentDesc& desc_;
    const RecurrentArgs& args_;
    const RecurrentPanels& packed_;
    const int64_t hidden_;
    const int64_t states_;
    float* const inputs_;
    float* const sums_;
    float* const h_;
    float* const c_;
    const Products products_;
    const Products last_products_;
  };

  void Check(const RecurrentArgs& args) const {
    if (args.weights == nullptr || args.weights->panels_ == nullptr)
      Fail({"Recurrent: weights is null, or holds nothing"});
    if (PackingKey(args.weights->panels_->desc) != PackingKey(desc_))
      Fail({"Recurrent: the weights were packed for another description"});
    if (args.steps > 0 && args.batch > 0)
      CheckNotNull("Recurrent", "x", args.x);
    if (desc_.cell == RecurrentCell::kGru &&
        (args.initial_c != nullptr || args.final_c != nullptr)) {
      Fail({"Recurrent: a GRU has no initial_c or final_c"});
    }
    for (int64_t i = 0; args.lengths != nullptr && i < args.batch; ++i) {
      if (args.lengths[i] >= 0 && args.lengths[i] <= args.steps) continue;
      Fail({"Recurrent: lengths[", i, "] = ", args.lengths[i],
            " is not from 0 to steps = ", args.steps});
    }
  }

  const RecurrentDesc desc_;
  const int64_t chunks_;   // of each direction
  const int64_t columns_;  // of all gates and directions
  const int64_t pitch_;    // between rows of sums
  const Gemm gemm_;
  const BlockKernels kernels_;  // its own
  const Cell cell_;
  const Cell last_cell_;
};

RecurrentWeights LendRecurrent(const RecurrentDesc& desc, const Gemm& gemm,
                               const RecurrentSource& source) {
  RecurrentPanels panels = ArrangeRecurrent(desc, source);
  panels.lent_gemm = &gemm;
  return RecurrentEngine::Share(std::move(panels));
}

}  // namespace internal

Recurrent::Recurrent(const RecurrentDesc& desc)
    : engine_(std::make_shared<internal::RecurrentEngine>(desc)) {}

const RecurrentDesc& Recurrent::desc() const { return engine_->desc(); }

RecurrentWeights Recurrent::Pack(const float* w, const float* r,
                                 const float* bias, const float* peepholes,
                                 const Executor& executor) const {
  return engine_->Pack({w, r, bias, peepholes}, executor);
}

size_t Recurrent::workspace_size(const RecurrentArgs& args) const {
  return engine_->Needs(args).Bytes(1);
}

void Recurrent::Run(const RecurrentArgs& args, const Executor& executor) const {
  engine_->Run(args, executor);
}

}  // namespace jitkern
