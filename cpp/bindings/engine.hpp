// A forest as Python holds it, with its game, and the care that a call from Python needs.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "bindings/bound_game.hpp"
#include "bindings/python_evaluator.hpp"
#include "search/forest.hpp"
#include "search/timed_game.hpp"

namespace quickwood {

class Engine {
 public:
  Engine(std::shared_ptr<BoundGame> game, Options options, bool rollouts, bool timed)
      : game_(std::move(game)),
        timed_(game_->game()),
        forest_(timed ? timed_ : game_->game(), fitted(std::move(options)), rollouts) {}

  const BoundGame& game() const { return *game_; }
  double game_seconds() const { return timed_.seconds(); }
  Forest& forest() { return forest_; }

  // Returns `work(forest, evaluator, watch)`. `poll` is asked now and then whether to stop.
  template <class Work>
  auto run(const py::object& function, double seconds, const py::object& poll, Work work) {
    const Claim claim(busy_);
    std::optional<PythonEvaluator> evaluator;
    if (!forest_.setup().rollouts) {
      evaluator.emplace(function, *game_, forest_.setup(), version_, forest_.overlaps());
    }
    Watch watch(seconds, [&poll] {
      const py::gil_scoped_acquire gil;
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      return static_cast<bool>(py::bool_(poll()));
    });
    std::optional<py::gil_scoped_release> released;
    if (!game_->needs_gil()) released.emplace();
    return work(forest_, evaluator ? &*evaluator : nullptr, watch);
  }

  void reset() {
    const Claim claim(busy_);
    forest_.forget_trees();
  }

  // Returns `show(family)` of a position in the tree that think() has left.
  template <class Show>
  auto view(std::span<const std::uint32_t> path, Show show) {
    const Claim claim(busy_);
    if (forest_.trees().empty() || forest_.trees().front()->awaits_root()) {
      throw std::out_of_range("there is no tree");
    }
    return show(forest_.trees().front()->family(path));
  }

  // Lets a Player be collected when its game or its states lead back to it.
  static void join_collector(PyHeapTypeObject* type) {
    type->ht_type.tp_flags |= Py_TPFLAGS_HAVE_GC;
    type->ht_type.tp_traverse = [](PyObject* self, visitproc visit, void* arg) {
      Py_VISIT(Py_TYPE(self));
      if (!py::detail::is_holder_constructed(self)) return 0;
      return py::handle(self).cast<const Engine&>().traverse(visit, arg);
    };
  }

 private:
  class Claim {
   public:
    explicit Claim(bool& busy) : busy_(busy) {
      if (std::exchange(busy, true)) {
        throw std::runtime_error(
            "this Player is in the middle of a search, and cannot be used from "
            "its own game or evaluator: make another Player for that");
      }
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { busy_ = false; }

   private:
    bool& busy_;
  };

  // Only a sole owner may report references, and trees are whole only between searches.
  int traverse(visitproc visit, void* arg) const {
    if (busy_ || game_.use_count() != 1) return 0;
    int result = game_->traverse(visit, arg);
    for (const auto& tree : forest_.trees()) {
      tree->visit_states([&](const void* slot) {
        if (result == 0) result = game_->traverse_state(slot, visit, arg);
      });
    }
    return result;
  }

  Options fitted(Options options) const {
    options.quirks = game_->quirks();
    if (game_->needs_gil()) options.threads = 1;
    return options;
  }

  std::shared_ptr<BoundGame> game_;
  TimedGame timed_;
  Forest forest_;
  py::object version_;  // the evaluator's, as last seen
  bool busy_ = false;   // guarded by the GIL
};

void bind_self_play(py::module_& module);

}  // namespace quickwood
