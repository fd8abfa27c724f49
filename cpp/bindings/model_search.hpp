// The search in a learned model, over arrays that Python owns.
#pragma once

#include "bindings/convert.hpp"

namespace quickwood {

void bind_model_search(py::module_& module);

}  // namespace quickwood
