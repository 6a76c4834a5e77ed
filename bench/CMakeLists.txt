find_package(benchmark REQUIRED)

foreach(name image_bench effects_bench)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ringfeed_image benchmark::benchmark fmt::fmt)
endforeach()

add_executable(loader_bench loader_bench.cpp)
target_link_libraries(loader_bench PRIVATE ringfeed::client fmt::fmt)
