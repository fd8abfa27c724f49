#include "bindings/observer.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace quickwood {
namespace {

constexpr std::size_t kMostBytes = 1 << 30;

py::array array_from(py::handle value) {
  if (py::isinstance<py::array>(value)) {
    const py::ssize_t bytes = py::reinterpret_borrow<py::array>(value).nbytes();
    if (std::cmp_greater(bytes, kMostBytes)) {
      throw GameError(text("observation() gave an array of ", bytes, " bytes; the most is 1 GiB"));
    }
  }
  const bool ready = py::isinstance<py::array>(value) &&
                     (py::reinterpret_borrow<py::array>(value).flags() & py::array::c_style) != 0;
  py::array array = ready ? py::reinterpret_borrow<py::array>(value)
                          : py::array::ensure(value, py::array::c_style);
  if (!array || !holds_numbers(array)) {
    throw GameError(text("observation() gave ", shown(value),
                         "; it must give an array of numbers, or a dict of them"));
  }
  return array;
}

std::span<const py::ssize_t> dimensions(const py::array& array) {
  return {array.shape(), static_cast<std::size_t>(array.ndim())};
}

std::string form_of(const py::array& array) {
  return text(std::string(py::str(array.dtype())), " of shape ", shape_of(array));
}

}  // namespace

std::vector<Field> Observer::learn(py::handle observation) {
  std::vector<Part> parts;
  if (py::isinstance<py::dict>(observation)) {
    for (const auto [key, value] : py::dict(observation.attr("copy")())) {
      if (!py::isinstance<py::str>(key) || py::len(key) == 0 ||
          PyUnicode_AsUTF8(key.ptr()) == nullptr) {
        PyErr_Clear();
        throw GameError(text("observation() gave the key ", shown(key), "; keys must be names"));
      }
      parts.push_back({py::reinterpret_borrow<py::object>(key), array_from(value).attr("copy")()});
    }
  } else {
    parts.push_back({{}, array_from(observation).attr("copy")()});
  }
  std::vector<Field> fields;
  fields.reserve(parts.size());
  for (const auto& [key, array] : parts) {
    fields.push_back({key ? key.cast<std::string>() : "",
                      array.dtype().attr("str").cast<std::string>(),
                      {dimensions(array).begin(), dimensions(array).end()},
                      static_cast<std::size_t>(array.nbytes())});
  }
  parts_ = std::move(parts);
  return fields;
}

void Observer::copy(py::handle observation, std::span<std::byte* const> fields) const {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto& [key, example] = parts_[i];
    if (key && !(py::isinstance<py::dict>(observation) && py::len(observation) == parts_.size() &&
                 observation.contains(key))) {
      throw GameError(text("observation() gave ", shown(observation), " after a dict with the key ",
                           shown(key), " among ", parts_.size(), "; its keys must never change"));
    }
    const py::array array = array_from(key ? py::object(observation[key]) : observation);
    if (!std::ranges::equal(dimensions(array), dimensions(example)) ||
        !(array.dtype().is(example.dtype()) || array.dtype().equal(example.dtype()))) {
      throw GameError(text("observation() gave ", form_of(array), " after ", form_of(example),
                           key ? " for " + shown(key) : "", "; both must never change"));
    }
    std::memcpy(fields[i], array.data(), static_cast<std::size_t>(array.nbytes()));
  }
}

}  // namespace quickwood
