#include "jitkern/recurrent.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "jitkern/c_api.h"
#include "tests/support/dice.h"
#include "tests/support/errors.h"
#include "tests/support/executors.h"
#include "tests/support/flags.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

using State = std::vector<double>;

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// ONNX's equations, for one direction.
struct Equations {
  void Step(const float* x, State& h, State& c) const {
    const int64_t n = desc.hidden_size;
    const bool is_lstm = desc.cell == RecurrentCell::kLstm;
    const auto of_input = [&](int64_t row) {
      return std::inner_product(x, x + desc.input_size,
                                w + row * desc.input_size, double{bias[row]});
    };
    const auto of_state = [&](int64_t row, const State& state) {
      return std::inner_product(state.begin(), state.end(), r + row * n,
                                double{bias[(is_lstm ? 4 : 3) * n + row]});
    };
    const State old = h;
    const auto gate = [&](int64_t row) {
      return of_input(row) + of_state(row, old);
    };
    const auto peep = [&](int64_t row) {
      return desc.peepholes ? peepholes[row] * c[row % n] : 0;
    };
    State reset(n);
    for (int64_t u = 0; u < n; ++u) reset[u] = Sigmoid(gate(n + u)) * old[u];
    for (int64_t u = 0; u < n; ++u) {
      if (is_lstm) {
        c[u] = Sigmoid(gate(2 * n + u) + peep(2 * n + u)) * c[u] +
               Sigmoid(gate(u) + peep(u)) * std::tanh(gate(3 * n + u));
        h[u] = Sigmoid(gate(n + u) + peep(n + u)) * std::tanh(c[u]);
      } else {
        const double carried =
            desc.linear_before_reset
                ? Sigmoid(gate(n + u)) * of_state(2 * n + u, old)
                : of_state(2 * n + u, reset);
        h[u] = std::lerp(std::tanh(of_input(2 * n + u) + carried), old[u],
                         Sigmoid(gate(u)));
      }
    }
  }

  const RecurrentDesc& desc;
  const float *w, *r, *bias, *peepholes;
};

void CheckLayer(Dice& dice) {
  const bool is_lstm = dice.OneIn(2);
  const RecurrentDesc desc = {
      is_lstm ? RecurrentCell::kLstm : RecurrentCell::kGru,
      dice.Between(1, 70),
      dice.Between(1, Quick() ? 40 : dice.Pick({8, 70, 260})),
      static_cast<Direction>(dice.Between(0, 2)),
      is_lstm && dice.OneIn(2),
      !is_lstm && dice.OneIn(2)};
  const int64_t n = desc.hidden_size, gates = (is_lstm ? 4 : 3) * n,
                steps = dice.Between(0, dice.Pick({6, 6, 20})),
                batch = dice.Between(1, dice.Pick({1, 3, 9}));
  const int64_t directions =
                    desc.direction == Direction::kBidirectional ? 2 : 1,
                states = directions * batch * n;
  const Guard guard = dice.Pick({Guard::kAfter, Guard::kBefore});
  const bool has_state = dice.OneIn(2), has_bias = dice.OneIn(2),
             has_lengths = dice.OneIn(2);
  const Guarded<float> w(dice.Floats(directions * gates * desc.input_size, 0.3),
                         guard),
      r(dice.Floats(directions * gates * n, 1 / std::sqrt(n)), guard),
      bias(dice.Floats(directions * 2 * gates, has_bias), guard),
      peepholes(dice.Floats(directions * 3 * n), guard),
      x(dice.Floats(steps * batch * desc.input_size), guard),
      h0(dice.Floats(states, has_state), guard),
      c0(dice.Floats(states, has_state), guard), y(steps * states, guard),
      last_h(states, guard), last_c(states, guard);
  std::vector<int32_t> lengths(batch);
  for (int32_t& length : lengths)
    length = static_cast<int32_t>(has_lengths ? dice.Between(0, steps) : steps);
  const Recurrent layer(desc);
  const RecurrentWeights packed =
      layer.Pack(w.data(), r.data(), has_bias ? bias.data() : nullptr,
                 desc.peepholes ? peepholes.data() : nullptr);
  RecurrentArgs args = {steps,
                        batch,
                        &packed,
                        x.data(),
                        has_lengths ? lengths.data() : nullptr,
                        has_state ? h0.data() : nullptr,
                        has_state && is_lstm ? c0.data() : nullptr,
                        y.data(),
                        last_h.data(),
                        is_lstm ? last_c.data() : nullptr};
  layer.Run(args);
  constexpr double kTolerance = 5e-6;
  for (int64_t sequence = 0; sequence < directions * batch; ++sequence) {
    const int64_t d = sequence / batch, row = sequence % batch,
                  at = sequence * n;
    const Equations equations = {desc, &w[d * gates * desc.input_size],
                                 &r[d * gates * n], &bias[d * 2 * gates],
                                 &peepholes[d * 3 * n]};
    State h(&h0[at], &h0[at] + n), c(&c0[at], &c0[at] + n);
    for (int64_t i = 0; i < steps; ++i) {
      const int64_t step =
          d == 1 || desc.direction == Direction::kReverse ? steps - 1 - i : i;
      if (step < lengths[row])
        equations.Step(&x[(step * batch + row) * desc.input_size], h, c);
      for (int64_t u = 0; u < n; ++u)
        ASSERT_NEAR(y[step * states + at + u], step < lengths[row] ? h[u] : 0,
                    kTolerance);
    }
    for (int64_t u = 0; u < n; ++u) {
      ASSERT_NEAR(last_h[at + u], h[u], kTolerance);
      ASSERT_NEAR(is_lstm ? last_c[at + u] : c[u], c[u], kTolerance);
    }
  }
  const Guarded<char> workspace(layer.workspace_size(args), guard);
  const Guarded<float> again(y.size(), guard);
  args.y = again.data(), args.workspace = workspace.data(),
  args.workspace_bytes = workspace.size();
  layer.Run(args, Backwards(3));
  EXPECT_TRUE(again.values() == y.values()) << "threads changed the result";
}

TEST(Recurrent, FollowsOnnxOnRandomLayers) {
  for (int64_t i = 0; i < CaseCount(Quick() ? 12 : 150) && !HasFailure(); ++i) {
    SCOPED_TRACE(testing::Message() << "--cases=1 --seed=" << Seed() + i);
    Dice dice(Seed() + i);
    CheckLayer(dice);
  }
}

TEST(Recurrent, NamesWhatIsWrong) {
  EXPECT_TRUE(
      Refuses([] { Recurrent({.input_size = 1}); }, {"hidden_size = 0"}));
  EXPECT_TRUE(Refuses(
      [] {
        Recurrent({RecurrentCell::kGru, 1, 1, Direction::kForward, true});
      },
      {"peepholes"}));
  const Recurrent layer({.input_size = 1, .hidden_size = 1});
  const float zeros[4] = {};
  const int32_t length = 3;
  const RecurrentWeights weights = layer.Pack(zeros, zeros);
  EXPECT_TRUE(Refuses(
      [&] {
        layer.Run({2, 1, &weights, zeros, &length});
      },
      {"lengths[0] = 3"}));
}

TEST(CApi, RunsAGru) {
  jk_recurrent_desc desc = JK_RECURRENT_DESC;
  desc.cell = JK_CELL_GRU, desc.input_size = desc.hidden_size = 1;
  const float zeros[3] = {}, h = 8;
  float y[2];
  jk_recurrent* layer;
  jk_recurrent_weights* weights;
  ASSERT_EQ(jk_recurrent_create(&desc, &layer), JK_OK);
  ASSERT_EQ(jk_recurrent_pack(layer, zeros, zeros, nullptr, nullptr, &weights),
            JK_OK);
  jk_recurrent_args args = JK_RECURRENT_ARGS;
  args.steps = 2, args.x = zeros, args.initial_h = &h, args.y = y;
  ASSERT_EQ(jk_recurrent_workspace_size(layer, &args, &args.workspace_bytes),
            JK_OK);
  std::vector<char> workspace(args.workspace_bytes);
  args.workspace = workspace.data();
  ASSERT_EQ(jk_recurrent_run(layer, weights, &args, nullptr), JK_OK);
  // With no weights, each step keeps half of the state.
  EXPECT_FLOAT_EQ(y[0], 4);
  EXPECT_FLOAT_EQ(y[1], 2);
  jk_recurrent_weights_destroy(weights);
  jk_recurrent_destroy(layer);
}

}  // namespace
}  // namespace jitkern::test
