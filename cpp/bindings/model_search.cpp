#include "bindings/model_search.hpp"

#include "bindings/rule.hpp"
#include "search/model_search.hpp"

namespace quickwood {
namespace {

template <class T>
using Array = py::array_t<T, py::array::c_style>;

template <class T>
std::span<T> span_of(Array<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

// The arrays are shared for as long as it lives, so that a round converts nothing.
struct BoundModelSearch {
  Array<bool> legal;
  Array<float> outputs;
  Array<std::int64_t> requests;
  std::unique_ptr<ModelSearch> search;
};

BoundModelSearch make(const Rule& rule, Array<bool> legal, Array<float> outputs,
                      Array<std::int64_t> requests, std::uint32_t simulations,
                      std::uint32_t max_depth, std::size_t threads, std::uint64_t seed) {
  const ModelTask task{.num_trees = static_cast<std::size_t>(legal.shape(0)),
                       .num_actions = static_cast<std::uint32_t>(legal.shape(1)),
                       .simulations = simulations,
                       .max_depth = max_depth,
                       .threads = threads,
                       .seed = seed,
                       .legal = span_of(legal),
                       .outputs = span_of(outputs),
                       .requests = span_of(requests)};
  return {std::move(legal), std::move(outputs), std::move(requests),
          make_model_search(rule.rule, task)};
}

// In the order of the fields of quickwood.ModelResult.
py::tuple results(BoundModelSearch& self, double temperature) {
  const py::ssize_t trees = self.legal.shape(0);
  const std::vector shape{trees, self.legal.shape(1)};
  Array<std::int64_t> action(trees);
  Array<float> policy(shape);
  Array<std::int64_t> visits(shape);
  Array<float> q(shape);
  Array<float> value(trees);
  const ModelResults results{span_of(action), span_of(policy), span_of(visits), span_of(q),
                             span_of(value)};
  {
    const py::gil_scoped_release released;
    self.search->report(temperature, results);
  }
  return py::make_tuple(action, policy, visits, q, value);
}

}  // namespace

void bind_model_search(py::module_& module) {
  using namespace py::literals;
  py::classh<BoundModelSearch>(module, "ModelSearch", py::is_final())
      .def(py::init(&make), "rule"_a, "legal"_a, "outputs"_a.noconvert(), "requests"_a.noconvert(),
           "simulations"_a, "max_depth"_a, "threads"_a, "seed"_a)
      .def(
          "advance", [](BoundModelSearch& self) { self.search->advance(); },
          py::call_guard<py::gil_scoped_release>())
      .def("results", &results, "temperature"_a);
}

}  // namespace quickwood
