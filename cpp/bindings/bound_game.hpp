// A game, together with the form that its states have in Python.
#pragma once

#include <memory>
#include <utility>

#include "bindings/convert.hpp"
#include "search/search.hpp"

namespace quickwood {

// A filled slot, which it releases.
class OwnedState {
 public:
  template <class Fill>
  OwnedState(std::shared_ptr<const Game> game, Fill fill) : game_(std::move(game)), slot_(*game_) {
    fill(slot_.data());
  }
  OwnedState(const OwnedState&) = delete;
  OwnedState& operator=(const OwnedState&) = delete;
  ~OwnedState() { game_->release(slot_.data()); }

  const Game& game() const { return *game_; }
  const void* data() const { return slot_.data(); }

 private:
  std::shared_ptr<const Game> game_;
  Slot slot_;
};

class BoundGame {
 public:
  explicit BoundGame(std::shared_ptr<const Game> game) : game_(std::move(game)) {}
  virtual ~BoundGame() = default;

  const Game& game() const { return *game_; }
  virtual bool needs_gil() const = 0;
  // `kept` says that the search may hold on to the state after it returns.
  virtual std::shared_ptr<OwnedState> from_python(py::handle state, bool kept) const = 0;
  virtual py::object to_python(const void* slot) const = 0;
  virtual Quirks quirks() const { return {}; }
  // Shows the garbage collector the Python objects that it holds.
  virtual int traverse(visitproc /*visit*/, void* /*arg*/) const { return 0; }
  // And those that a state holds.
  virtual int traverse_state(const void* /*slot*/, visitproc /*visit*/, void* /*arg*/) const {
    return 0;
  }

 protected:
  const std::shared_ptr<const Game>& shared() const { return game_; }

 private:
  std::shared_ptr<const Game> game_;
};

void bind_compiled_games(py::module_& module);
void bind_native_games(py::module_& module);
void bind_python_games(py::module_& module);

}  // namespace quickwood
