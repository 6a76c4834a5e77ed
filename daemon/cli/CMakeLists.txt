find_package(CLI11 REQUIRED)
pkg_check_modules(png REQUIRED IMPORTED_TARGET spng)

ringfeed_layer(cli USES server client LIBRARIES PkgConfig::png)
add_executable(ringfeed main.cpp)
target_link_libraries(ringfeed PRIVATE ringfeed_cli CLI11::CLI11)
