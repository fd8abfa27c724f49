# With quickwood installed:
#
#   cmake -B build && cmake --build build
#   quickwood train "build/libhex.so:hex(size=5)" --run runs/hex --minutes 2
cmake_minimum_required(VERSION 3.20)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(hex LANGUAGES CXX)

find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import quickwood; print(quickwood.get_include())"
                OUTPUT_VARIABLE quickwood_include OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)

add_library(hex MODULE hex.cpp)
target_compile_features(hex PRIVATE cxx_std_20)
target_include_directories(hex PRIVATE ${quickwood_include})
set_target_properties(hex PROPERTIES CXX_VISIBILITY_PRESET hidden)
