// A learned model's output for one position, checked and turned into edges.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <vector>

#include "search/answer.hpp"
#include "search/lanes.hpp"
#include "search/layout.hpp"

namespace quickwood {

struct Prediction {
  float reward, discount;  // of the move that leads to the position
  float value;
  std::span<const float> logits;
  std::span<const bool> legal = {};  // empty below the root
};

// The softmax of a prediction's logits, over the actions that are not masked.
class Priors {
 public:
  // Returns the number of those actions.
  std::uint32_t read(const Prediction& prediction, float temperature) {
    const std::span<const float> logits = prediction.logits;
    weights_.resize((logits.size() + kLanes - 1) / kLanes);
    weights_.back() = Floats{} + logits[0];  // the padding changes no bound
    std::memcpy(weights_.data(), logits.data(), logits.size_bytes());
    Floats highest = Floats{} + kMasked;
    Floats lowest = -highest;
    Ints usable = ~Ints{};
    for (const Floats group : weights_) {
      usable &= group < -kMasked;
      highest = larger(highest, group);
      lowest = group < lowest ? group : lowest;
    }
    highest = largest(highest);
    std::fill(numbers() + logits.size(), numbers() + (kLanes * weights_.size()), kMasked);
    count_ = static_cast<std::uint32_t>(logits.size());
    masks_ = (usable[0] & usable[1] & usable[2] & usable[3]) == 0 ||
             !(highest[0] + largest(-lowest)[0] < kMaskGap) ||
             std::ranges::find(prediction.legal, false) != prediction.legal.end();
    if (masks_) highest = Floats{} + mask(prediction);
    if (count_ > 0)
      softmax({weights_.data(), (count_ + kLanes - 1) / kLanes}, highest, temperature);
    return count_;
  }

  // No prior is 0, so that every edge can be told from none in a sum.
  void write(Model::Edge* edges) {
    Words actions{0, 1, 2, 3};
    std::uint32_t i = 0;
    for (; !masks_ && i + kLanes <= count_; i += kLanes, actions += kLanes) {
      const auto priors = std::bit_cast<Words>(larger(weights_[i / kLanes], Floats{} + kLeast));
      const std::array pairs{__builtin_shufflevector(actions, priors, 0, 4, 1, 5),
                             __builtin_shufflevector(actions, priors, 2, 6, 3, 7)};
      std::memcpy(static_cast<void*>(edges + i), pairs.data(), sizeof(pairs));
    }
    for (; i < count_; ++i) edges[i] = {masks_ ? actions_[i] : i, std::max(numbers()[i], kLeast)};
  }

 private:
  static constexpr float kMasked = -std::numeric_limits<float>::infinity();
  static constexpr float kLeast = std::numeric_limits<float>::min();
  // A logit this far below the best is a mask, such as -1e9 or a type's lowest number.
  static constexpr float kMaskGap = 1000;

  float* numbers() { return reinterpret_cast<float*>(weights_.data()); }

  // Gathers the logits that remain at the front, and returns the highest.
  float mask(const Prediction& prediction) {
    const std::span<const float> logits = prediction.logits;
    const auto is_legal = [&](Action a) { return prediction.legal.empty() || prediction.legal[a]; };
    float highest = kMasked;
    for (Action action = 0; action < logits.size(); ++action) {
      if (!is_legal(action)) continue;
      if (!(logits[action] < -kMasked)) {
        throw EvaluatorError(text("the logit of action ", action, " is ", std::abs(logits[action]),
                                  "; logits must be finite, or -inf to mask"));
      }
      highest = std::max(highest, logits[action]);
    }
    std::ranges::fill(weights_, Floats{} + kMasked);
    actions_.clear();
    for (Action action = 0; action < logits.size(); ++action) {
      if (!is_legal(action) || !(highest - logits[action] < kMaskGap)) continue;
      numbers()[actions_.size()] = logits[action];
      actions_.push_back(action);
    }
    count_ = static_cast<std::uint32_t>(actions_.size());
    return highest;
  }

  std::vector<Floats> weights_;
  std::vector<Action> actions_;  // of the weights, if it masks
  std::uint32_t count_ = 0;
  bool masks_ = false;
};

// Brings the edge of the highest rank to the front, and returns the sum of all priors. It reads up
// to three edges past the last, which the arena allows for.
inline float weigh_and_lead(std::span<Model::Edge> edges) {
  if (edges.empty()) return 0;
  const auto count = static_cast<std::int32_t>(edges.size());
  const auto priors_at = [&](std::int32_t i) {
    const auto front = load_lanes<Ints>(edges.data() + i);
    const auto back = load_lanes<Ints>(edges.data() + i + 2);
    const Ints real = Ints{0, 1, 2, 3} < count - i;
    return std::bit_cast<Floats>(__builtin_shufflevector(front, back, 1, 3, 5, 7) & real);
  };
  Floats mass{};
  Floats best{};
  Floats second{};
  Ints where{};
  for (std::int32_t i = 0; i < count; i += kLanes) {
    const Floats priors = priors_at(i);
    mass += priors;
    where = priors > best ? Ints{} + i : where;
    second = larger(second, priors < best ? priors : best);
    best = larger(priors, best);
  }
  const float top = largest(best)[0];
  const Ints leads = best == top;
  Model::Edge* leader = edges.data();
  if (largest(second)[0] == top || leads[0] + leads[1] + leads[2] + leads[3] != -1) {  // a tie
    leader = &*std::ranges::max_element(edges, {}, &Model::Edge::rank);
  } else {
    const Ints index = (where + Ints{0, 1, 2, 3}) & leads;
    leader += index[0] | index[1] | index[2] | index[3];
  }
  std::swap(edges.front(), *leader);
  return sum(mass)[0];
}

}  // namespace quickwood
