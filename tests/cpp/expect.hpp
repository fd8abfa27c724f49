// A test is a function that throws when it fails.
#pragma once

#include <cmath>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

#include "quickwood/game.hpp"

namespace quickwood::testing {

using Place = std::source_location;

// Not a std::exception, so that it never passes for an error that a test awaits.
struct Failure {
  std::string message;
};

inline std::vector<std::pair<std::string, void (*)()>> tests;

#define TEST(name)                                                    \
  void name();                                                        \
  const bool name##_listed = (tests.emplace_back(#name, name), true); \
  void name()

[[noreturn]] inline void fail(const std::string& message, Place place) {
  throw Failure{text(place.file_name(), ":", place.line(), ": ", message)};
}

inline void expect(bool holds, Place place = Place::current()) {
  if (!holds) fail("the condition is false", place);
}

inline void expect_near(double seen, double wanted, double tolerance,
                        Place place = Place::current()) {
  if (!(std::abs(seen - wanted) <= tolerance)) fail(text("got ", seen, ", not ", wanted), place);
}

inline void expect_equal(double seen, double wanted, Place place = Place::current()) {
  expect_near(seen, wanted, 0, place);
}

template <class Error, class Work>
Error expect_error(Work work, Place place = Place::current()) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  fail("nothing was thrown", place);
}

}  // namespace quickwood::testing
