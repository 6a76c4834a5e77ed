# On its own:  cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=WHERE_RINGFEED_IS_INSTALLED
# LibTorch comes from the torch package of the Python on the PATH, unless TORCH_ROOT names another.
cmake_minimum_required(VERSION 4.4)
project(ringfeed_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(ringfeed REQUIRED)
endif()

if(NOT TORCH_ROOT)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(TORCH_ROOT ${Python_SITEARCH}/torch)
endif()
# Not find_package(Torch): a CUDA build of torch demands the CUDA toolkit there, even of a program that uses no GPU.
find_library(TORCH_CPU torch_cpu PATHS ${TORCH_ROOT}/lib NO_DEFAULT_PATH REQUIRED)
find_library(TORCH_C10 c10 PATHS ${TORCH_ROOT}/lib NO_DEFAULT_PATH REQUIRED)

add_executable(train_libtorch train_libtorch.cpp)
target_include_directories(train_libtorch SYSTEM PRIVATE
  ${TORCH_ROOT}/include ${TORCH_ROOT}/include/torch/csrc/api/include)
target_link_libraries(train_libtorch PRIVATE ringfeed::client ${TORCH_CPU} ${TORCH_C10})
