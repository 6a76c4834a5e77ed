pkg_check_modules(encoders REQUIRED IMPORTED_TARGET libjpeg spng libwebp)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
ringfeed_tests(image ringfeed_image PkgConfig::encoders PkgConfig::highway)

find_package(benchmark REQUIRED)
add_executable(image_bench ${PROJECT_SOURCE_DIR}/bench/image_bench.cpp)
target_link_libraries(image_bench PRIVATE ringfeed_image benchmark::benchmark fmt::fmt)
add_executable(effects_bench ${PROJECT_SOURCE_DIR}/bench/effects_bench.cpp)
target_link_libraries(effects_bench PRIVATE ringfeed_image benchmark::benchmark)
