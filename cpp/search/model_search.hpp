// Searches many trees in a learned model, in lockstep: a round is one simulation of each.
//
// The model stays with the caller, and so do its embeddings. They are named by rows: tree b's
// embedding from round r is row r B + b, and the roots' are round 0.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "search/search.hpp"

namespace quickwood {

// B trees and A actions.
struct ModelTask {
  std::size_t num_trees;
  std::uint32_t num_actions;
  std::uint32_t simulations;
  std::uint32_t max_depth;
  std::size_t threads;
  std::uint64_t seed;
  std::span<const bool> legal;       // [B, A], at the roots
  std::span<const float> outputs;    // rewards [B], discounts [B], values [B], logits [B, A]
  std::span<std::int64_t> requests;  // the rows to step from [B], and the actions [B]
};

// An action that was not visited has a Q of 0.
struct ModelResults {
  std::span<std::int64_t> action;  // [B]
  std::span<float> policy;         // [B, A]
  std::span<std::int64_t> visits;  // [B, A]
  std::span<float> q;              // [B, A]
  std::span<float> value;          // [B]
};

class ModelSearch {
 public:
  virtual ~ModelSearch() = default;

  // Backs up `outputs`, which at first are the roots'. While simulations remain, it then writes the
  // next `requests`. So it is called once more than there are simulations, unless it throws.
  virtual void advance() = 0;
  virtual void report(double temperature, const ModelResults& results) = 0;
};

std::unique_ptr<ModelSearch> make_model_search(const AnyRule& rule, const ModelTask& task);

}  // namespace quickwood
