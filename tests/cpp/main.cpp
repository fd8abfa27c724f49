// Runs the tests: all, or those whose names contain the first argument.
#include <chrono>
#include <exception>
#include <iostream>

#include "expect.hpp"

int main(int argc, char** argv) {
  using namespace quickwood::testing;
  using Clock = std::chrono::steady_clock;
  int passed = 0;
  int failed = 0;
  for (const auto& [name, test] : tests) {
    if (argc > 1 && name.find(argv[1]) == std::string::npos) continue;
    std::cout << name << ": " << std::flush;
    const auto started = Clock::now();
    try {
      test();
      std::cout << "ok (" << (Clock::now() - started) / std::chrono::milliseconds(1) << " ms)\n";
      ++passed;
    } catch (const Failure& failure) {
      std::cout << "FAILED at " << failure.message << "\n";
      ++failed;
    } catch (const std::exception& error) {
      std::cout << "FAILED with the error: " << error.what() << "\n";
      ++failed;
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed == 0 && passed > 0 ? 0 : 1;
}
