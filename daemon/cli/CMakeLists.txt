find_package(CLI11 REQUIRED)
pkg_check_modules(png REQUIRED IMPORTED_TARGET spng)

ringfeed_layer(cli USES server client LIBRARIES PkgConfig::png)
add_executable(ringfeed main.cpp)
target_link_libraries(ringfeed PRIVATE ringfeed_cli CLI11::CLI11)
if(NOT RINGFEED_SANITIZE)
  # The packages run where the C++ library is older than the compiler's.
  target_link_options(ringfeed PRIVATE -static-libstdc++ -Wl,--exclude-libs,ALL)
endif()
