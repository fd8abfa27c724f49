#include "bindings/rule.hpp"

#include <pybind11/stl.h>

namespace quickwood {
namespace {

Puct::Transform transform_named(const std::string& name) {
  if (name == "parent_and_siblings") return Puct::Transform::parent_and_siblings;
  return name == "min_max" ? Puct::Transform::min_max : Puct::Transform::first_play;
}

}  // namespace

void bind_rules(py::module_& module) {
  using namespace py::literals;
  py::classh<Rule>(module, "Rule", py::is_final())
      .def_static(
          "uct",
          [](double c, bool normalise, bool shuffle) { return Rule{Uct(c, normalise, shuffle)}; },
          "c"_a, "normalise"_a, "shuffle"_a)
      .def_static(
          "puct",
          [](double init, double base, double fpu, double temperature, double fraction,
             std::optional<double> alpha, std::optional<double> fpu_value, bool normalise,
             const std::string& transform, std::optional<double> low, std::optional<double> high) {
            const auto range = low && high ? std::optional(Bounds{*low, *high}) : std::nullopt;
            return Rule{Puct({init, base, fpu, temperature, fraction, alpha.value_or(0), fpu_value,
                              normalise, transform_named(transform), range})};
          },
          "pb_c_init"_a, "pb_c_base"_a, "fpu_reduction"_a, "prior_temperature"_a,
          "dirichlet_fraction"_a, "dirichlet_alpha"_a, "fpu_value"_a, "normalise"_a, "qtransform"_a,
          "min_value"_a, "max_value"_a)
      .def_static(
          "gumbel",
          [](std::uint32_t considered, double noise, double scale, double init, bool rescale,
             bool mix) { return Rule{Gumbel({considered, noise, scale, init, rescale, mix})}; },
          "max_num_considered_actions"_a, "gumbel_scale"_a, "value_scale"_a, "maxvisit_init"_a,
          "rescale_values"_a, "use_mixed_value"_a);
}

}  // namespace quickwood
