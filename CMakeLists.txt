cmake_minimum_required(VERSION 4.4)
project(ringfeed VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Data loader for PyTorch that runs as one daemon per node")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "ringfeed needs GCC 16 or later, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
    "Name another compiler in CXX.")
endif()

option(RINGFEED_PYTHON "Build the Python module" OFF)
option(RINGFEED_TESTS "Build the C++ tests and benchmarks" OFF)
option(RINGFEED_EXAMPLES "Build the LibTorch example" OFF)
option(RINGFEED_FUZZ "Build the fuzzer, which needs Clang" OFF)
set(RINGFEED_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Without contraction, floating-point results are the same on CPUs with and without fused multiply-add.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-semantic-interposition)
if(RINGFEED_SANITIZE)
  add_compile_options(-fsanitize=${RINGFEED_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # Asio has fences, which TSan ignores and GCC warns of at length. That can add a report, but never hide one.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  add_link_options(-fsanitize=${RINGFEED_SANITIZE})
endif()
if(RINGFEED_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS)
endif()

include(GNUInstallDirs)
include(cmake/Layer.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

add_library(ringfeed_headers INTERFACE)
target_compile_features(ringfeed_headers INTERFACE cxx_std_23)
target_include_directories(ringfeed_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

foreach(layer common/spec common/wire libclient
    daemon/plan daemon/image daemon/cache daemon/sources daemon/engine daemon/jobs daemon/server daemon/cli)
  add_subdirectory(${layer})
endforeach()
include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Deb.cmake)
endif()

if(RINGFEED_PYTHON)
  add_subdirectory(python)
endif()

if(RINGFEED_EXAMPLES)
  add_subdirectory(examples)
endif()
if(RINGFEED_FUZZ OR RINGFEED_TESTS)
  add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
endif()
if(RINGFEED_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(bench)
endif()
