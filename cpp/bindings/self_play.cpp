// Self-play as Python holds it.
#include "search/self_play.hpp"

#include <pybind11/stl.h>

#include "bindings/engine.hpp"

namespace quickwood {
namespace {

using namespace py::literals;

class BoundSelfPlay {
 public:
  BoundSelfPlay(std::shared_ptr<Engine> engine, const SelfPlayOptions& options)
      : engine_(std::move(engine)), play_(engine_->forest(), options) {}

  double game_seconds() const { return engine_->game_seconds(); }
  bool done() const { return play_.done(); }

  // The fields of quickwood.Episodes, by name.
  py::dict advance(const py::object& evaluator, double seconds, const py::object& poll) {
    const Episodes episodes = engine_->run(
        evaluator, seconds, poll,
        [&](Forest&, Evaluator* bound, Watch& watch) { return play_.advance(bound, watch); });
    if (!std::ranges::all_of(episodes.value_targets, [](double target) {
          return std::abs(target) <= std::numeric_limits<float>::max();
        })) {
      throw GameError("the returns are too large for float32 value targets: scale them down");
    }
    return py::dict("observations"_a = observations(episodes),
                    "players"_a = to_array<std::int64_t>(episodes.players),
                    "actions"_a = to_array<std::int64_t>(episodes.actions),
                    "num_legal"_a = to_array<std::int64_t>(episodes.num_legal),
                    "value_targets"_a = to_array<float>(episodes.value_targets),
                    "legal"_a = to_array<std::int64_t>(episodes.legal),
                    "policies"_a = to_array<float>(episodes.policies),
                    "lengths"_a = to_array<std::int64_t>(episodes.lengths),
                    "returns"_a = to_array<double>(episodes.returns),
                    "truncated"_a = to_array<bool>(episodes.truncated),
                    "num_moves"_a = to_array<std::int64_t>(episodes.num_moves),
                    "moves"_a = to_array<std::int64_t>(episodes.moves),
                    "simulations"_a = to_array<std::int64_t>(episodes.simulations));
  }

 private:
  py::object observations(const Episodes& episodes) const {
    const std::vector<Field>& fields = engine_->game().game().info().observation;
    if (fields.empty()) return py::none();
    return observation_from(fields, [&](std::size_t i) {
      std::vector<std::size_t> shape{episodes.players.size()};
      shape.insert(shape.end(), fields[i].shape.begin(), fields[i].shape.end());
      return py::array(py::dtype(fields[i].dtype), shape,
                       episodes.players.empty() ? nullptr : episodes.observations[i].data());
    });
  }

  std::shared_ptr<Engine> engine_;
  SelfPlay play_;
};

}  // namespace

void bind_self_play(py::module_& module) {
  py::classh<BoundSelfPlay>(module, "SelfPlay", py::is_final())
      .def(py::init([](std::shared_ptr<Engine> engine, std::optional<std::uint64_t> games,
                       std::optional<std::uint64_t> simulations, double temperature,
                       std::optional<std::uint64_t> temperature_moves, std::uint32_t opening_moves,
                       double weight) {
             return std::make_unique<BoundSelfPlay>(
                 std::move(engine),
                 SelfPlayOptions{games.value_or(kUnlimited), simulations.value_or(kUnlimited),
                                 temperature, temperature_moves.value_or(kUnlimited), opening_moves,
                                 weight});
           }),
           py::arg("engine").none(false), "games"_a, "simulations"_a, "temperature"_a,
           "temperature_moves"_a, "opening_moves"_a, "search_value_weight"_a)
      .def_property_readonly("done", &BoundSelfPlay::done)
      .def_property_readonly("game_seconds", &BoundSelfPlay::game_seconds)
      .def("advance", &BoundSelfPlay::advance, "evaluator"_a, "seconds"_a, "poll"_a);
}

}  // namespace quickwood
