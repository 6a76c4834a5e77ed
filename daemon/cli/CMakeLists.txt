find_package(CLI11 REQUIRED)

ringfeed_layer(cli USES server client)
add_executable(ringfeed main.cpp)
target_link_libraries(ringfeed PRIVATE ringfeed_cli CLI11::CLI11)
