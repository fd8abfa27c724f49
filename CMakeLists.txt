cmake_minimum_required(VERSION 3.20...4.5)
project(quickwood LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

option(QUICKWOOD_EXTENSION "Build the Python extension" ON)
option(QUICKWOOD_TESTS "Build core_tests, which tests the core without Python" OFF)
set(QUICKWOOD_SANITIZE "" CACHE STRING "Sanitizers for core_tests, such as address,undefined")

find_package(Threads REQUIRED)

# An object library, so that the linker keeps the games that register themselves.
file(GLOB core_sources CONFIGURE_DEPENDS cpp/search/*.cpp cpp/games/*.cpp)
add_library(core OBJECT ${core_sources})
target_include_directories(core PUBLIC cpp cpp/include)
target_link_libraries(core PUBLIC Threads::Threads)
if(NOT MSVC)
  # Without errno, a square root is one instruction. Without contraction, every processor rounds alike.
  target_compile_options(core PUBLIC -Wall -Wextra -fno-math-errno -fno-tree-vectorize -ffp-contract=off)
endif()

if(QUICKWOOD_SANITIZE)
  target_compile_options(core PUBLIC -fsanitize=${QUICKWOOD_SANITIZE} -fno-sanitize-recover=all
                                     -O1 -g1 -fno-omit-frame-pointer)
  target_compile_definitions(core PUBLIC _GLIBCXX_ASSERTIONS)
  target_link_options(core PUBLIC -fsanitize=${QUICKWOOD_SANITIZE})
endif()

if(QUICKWOOD_EXTENSION)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE core ${CMAKE_DL_LIBS})
  install(TARGETS _core DESTINATION quickwood)
endif()

if(QUICKWOOD_TESTS)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/cpp/*.cpp)
  add_executable(core_tests ${test_sources})
  target_link_libraries(core_tests PRIVATE core)
endif()
