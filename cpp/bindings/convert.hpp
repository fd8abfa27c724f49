// Conversions between Python's values and ours.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "quickwood/game.hpp"

namespace quickwood {

namespace py = pybind11;

// Of a reward or a value. Sums and differences of such numbers stay finite.
inline constexpr double kLargestReward = 1e300;

template <class Out, class In>
py::array_t<Out> to_array(const std::vector<In>& items) {
  py::array_t<Out> array(static_cast<py::ssize_t>(items.size()));
  std::ranges::transform(items, array.mutable_data(),
                         [](In item) { return static_cast<Out>(item); });
  return array;
}

// For messages: a value's repr, cut short.
inline std::string shown(py::handle value) {
  return py::module_::import("quickwood.arguments").attr("shown")(value).cast<std::string>();
}

inline std::string shape_of(const py::array& array) { return py::str(array.attr("shape")); }

inline bool holds_numbers(const py::array& array) {
  return std::string_view("biuf").find(array.dtype().kind()) != std::string_view::npos;
}

// Nothing unless `value` is an integer (NumPy's too) within the limits.
inline std::optional<std::int64_t> as_integer(py::handle value, std::int64_t least,
                                              std::int64_t most) {
  const std::int64_t number = PyLong_AsLongLong(value.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    return {};
  }
  if (number < least || number > most) return {};
  return number;
}

inline std::optional<Action> as_action(py::handle value) {
  const auto number = as_integer(value, 0, UINT32_MAX);
  if (!number) return {};
  return static_cast<Action>(*number);
}

// An observation: the lone array, or a dict of them. `array_of(i)` makes field i's.
template <class ArrayOf>
py::object observation_from(const std::vector<Field>& fields, ArrayOf array_of) {
  if (fields.empty()) throw GameError("the game has no observation(state), which a network needs");
  if (fields.size() == 1 && fields[0].name.empty()) return array_of(0);
  py::dict arrays;
  for (std::size_t i = 0; i < fields.size(); ++i) arrays[py::str(fields[i].name)] = array_of(i);
  return arrays;
}

}  // namespace quickwood
