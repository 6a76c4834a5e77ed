find_package(benchmark REQUIRED)

add_executable(image_bench ${PROJECT_SOURCE_DIR}/bench/image_bench.cpp)
target_link_libraries(image_bench PRIVATE ringfeed_image benchmark::benchmark fmt::fmt)
