// Calls an evaluator written in Python.
#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "bindings/bound_game.hpp"
#include "search/forest.hpp"

namespace quickwood {

// It is made and destroyed with the GIL held, and takes the GIL for its calls.
class PythonEvaluator final : public Evaluator {
 public:
  // `version` is the last one seen, and outlives a search. Unless it `overlaps` with the trees,
  // the function is called when its answer is needed, which takes the GIL once and not twice.
  PythonEvaluator(py::object function, const BoundGame& game, const Setup& setup,
                  py::object& version, bool overlaps);

  bool is_versioned() const override { return versioned_; }
  bool has_changed() override;
  void submit(Batch& batch) override;
  Outputs collect(Batch& batch) override;
  void abandon() override;
  Buffer allocate(std::size_t bytes) override;

 private:
  struct Call {
    py::object batch;
    py::object result = {};  // the outputs, or a future of them
  };

  void call(Batch& batch);
  void require_unused(const std::byte* data, std::size_t bytes);
  void read_logits(const py::object& given, Batch& batch, Outputs& outputs);
  void read_values(const py::object& given, std::size_t count, Outputs& outputs);

  py::object function_;
  const BoundGame& game_;
  const Setup& setup_;
  py::object& version_;
  bool versioned_;
  bool overlaps_;
  py::object allocate_;                                               // or None
  std::vector<std::pair<Buffer::weak_type, std::size_t>> allocated_;  // with their sizes
  std::deque<Call> in_flight_;
  std::vector<py::dtype> dtypes_;  // of the observation's fields
  py::object logits_;              // the last call's
  std::vector<double> values_;
};

void bind_batch(py::module_& module);

}  // namespace quickwood
