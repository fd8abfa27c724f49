// Copies a Python game's observations into a batch, and holds them to one shape and dtype.
#pragma once

#include <span>
#include <vector>

#include "bindings/convert.hpp"

namespace quickwood {

class Observer {
 public:
  // Takes the form that all later observations must have.
  std::vector<Field> learn(py::handle observation);
  void copy(py::handle observation, std::span<std::byte* const> fields) const;

 private:
  struct Part {
    py::object key;  // null for a lone array
    py::array example;
  };

  std::vector<Part> parts_;
};

}  // namespace quickwood
