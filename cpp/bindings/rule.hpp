// A selection rule as Python holds it.
#pragma once

#include "bindings/convert.hpp"
#include "search/search.hpp"

namespace quickwood {

struct Rule {
  AnyRule rule;
};

void bind_rules(py::module_& module);

}  // namespace quickwood
