// The extension module, quickwood._core.
#include <pybind11/stl.h>

#include <array>
#include <exception>
#include <new>
#include <system_error>

#include "bindings/engine.hpp"
#include "bindings/model_search.hpp"
#include "bindings/rule.hpp"

namespace quickwood {
namespace {

using namespace py::literals;

// In the order of the fields of quickwood.Analysis.
py::tuple to_python(const Analysis& analysis) {
  constexpr std::array kStops{"simulations", "seconds", "proof", "stop", "capacity"};
  return py::make_tuple(analysis.action, to_array<std::int64_t>(analysis.actions),
                        to_array<std::int64_t>(analysis.visits), to_array<double>(analysis.q),
                        to_array<double>(analysis.prior), to_array<double>(analysis.policy),
                        analysis.value,
                        analysis.proven ? std::optional(analysis.value) : std::nullopt,
                        analysis.line, analysis.simulations, analysis.nodes,
                        kStops.at(static_cast<std::size_t>(analysis.stopped_by)));
}

py::list search(Engine& engine, const py::list& states, const py::object& evaluator,
                std::optional<std::uint64_t> simulations, double seconds, const py::object& poll,
                double temperature) {
  std::vector<std::shared_ptr<OwnedState>> owned;
  std::vector<const void*> slots;
  for (const py::handle state : states) {
    slots.push_back(owned.emplace_back(engine.game().from_python(state, false))->data());
  }
  const auto analyses =
      engine.run(evaluator, seconds, poll, [&](Forest& forest, Evaluator* bound, Watch& watch) {
        return forest.search(slots, simulations.value_or(kUnlimited), bound, watch, temperature);
      });
  py::list results;
  for (const Analysis& analysis : analyses) results.append(to_python(analysis));
  return results;
}

py::tuple think(Engine& engine, py::handle state, const py::object& evaluator,
                std::optional<std::uint64_t> simulations, double seconds, const py::object& poll,
                double temperature) {
  const auto owned = engine.game().from_python(state, true);
  return to_python(
      engine.run(evaluator, seconds, poll, [&](Forest& forest, Evaluator* bound, Watch& watch) {
        return forest.think(owned->data(), simulations.value_or(kUnlimited), temperature, bound,
                            watch);
      }));
}

// In the order that quickwood.Node reads.
py::tuple family(Engine& engine, const std::vector<std::uint32_t>& path) {
  const auto row = [&](const NodeView& node) {
    py::tuple held;
    if (node.state != nullptr) held = py::make_tuple(engine.game().to_python(node.state));
    return py::make_tuple(node.action, node.prior, node.visits, node.q, node.exact, node.returns,
                          held);
  };
  return engine.view(path, [&](const Family& family) {
    py::list children;
    for (const NodeView& child : family.children) children.append(row(child));
    return py::make_tuple(row(family.node), children, family.best);
  });
}

void raise(const char* type, const PositionError& error) {
  const py::object exception =
      py::module_::import("quickwood.errors").attr(type)(error.what(), error.moves);
  py::set_error(py::type::of(exception), exception);
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const GameError& error) {
    raise("GameError", error);
  } catch (const EvaluatorError& error) {
    raise("EvaluatorError", error);
  } catch (const std::bad_alloc&) {
    py::set_error(PyExc_MemoryError,
                  "the system cannot give the search the memory that it asks for: lower memory, "
                  "cache or batch_size");
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) throw;
    py::set_error(PyExc_RuntimeError, "the system cannot start another thread: lower threads");
  }
}

// Pickle's protocols 0 and 1 instantiate pybind11's base class, which aborts the process.
void pickle_safely(const py::module_& module) {
  const auto reduce = [](const py::object& self, int protocol) {
    const py::object base = py::module_::import("builtins").attr("object");
    return base.attr("__reduce_ex__")(self, std::max(protocol, 2));
  };
  for (const auto [name, member] : py::dict(module.attr("__dict__"))) {
    if (py::isinstance<py::type>(member)) {
      member.attr("__reduce_ex__") = py::cpp_function(reduce, py::is_method(member));
    }
  }
}

void bind_engine(py::module_& module) {
  py::classh<Engine>(module, "Engine", py::is_final(),
                     py::custom_type_setup(Engine::join_collector))
      .def(py::init([](std::shared_ptr<BoundGame> game, const Rule& rule, std::uint32_t rollouts,
                       bool solve, std::size_t batch_size, std::size_t width, std::size_t threads,
                       std::size_t memory, std::size_t cache, std::uint64_t seed, bool timed,
                       std::size_t in_flight) {
             if (batch_size == 0 || width == 0 || threads == 0 || in_flight == 0)
               throw py::value_error("a count is 0");
             return std::make_unique<Engine>(std::move(game),
                                             Options{rule.rule,
                                                     solve,
                                                     batch_size,
                                                     width,
                                                     threads,
                                                     memory,
                                                     cache,
                                                     seed,
                                                     rollouts,
                                                     {},
                                                     in_flight},
                                             rollouts > 0, timed);
           }),
           py::arg("game").none(false), "rule"_a, "rollouts"_a, "solve"_a, "batch_size"_a,
           "width"_a, "threads"_a, "memory"_a, "cache"_a, "seed"_a, "timed"_a,
           "batches_in_flight"_a = 1)
      .def("search", &search, "states"_a, "evaluator"_a, "simulations"_a, "seconds"_a, "poll"_a,
           "temperature"_a = 0.0)
      .def("think", &think, "state"_a, "evaluator"_a, "simulations"_a, "seconds"_a, "poll"_a,
           "temperature"_a)
      .def("family", &family, "path"_a)
      .def("reset", &Engine::reset);
}

}  // namespace
}  // namespace quickwood

PYBIND11_MODULE(_core, module) {
  using namespace quickwood;
  py::register_local_exception_translator(translate);
  module.attr("CHANCE") = kChance;
  module.attr("MAX_CHANCE_RUN") = kMaxChanceRun;
  module.attr("MAX_SIMULATIONS") = kMaxVisits - 1;
  module.attr("DEFAULT_MAX_MOVES") = GameInfo{}.max_moves;
  const py::classh<BoundGame> base(module, "BoundGame");
  bind_native_games(module);
  bind_python_games(module);
  bind_compiled_games(module);
  bind_batch(module);
  bind_rules(module);
  bind_engine(module);
  bind_self_play(module);
  bind_model_search(module);
  pickle_safely(module);
}
