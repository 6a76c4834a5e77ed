find_package(spdlog REQUIRED GLOBAL)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)

ringfeed_layer(server USES jobs engine LIBRARIES spdlog::spdlog ${YAML_CPP_LIBRARIES} PkgConfig::systemd)
# std::format converts 16-bit floats with helpers that an older system's libgcc_s lacks. These are their static copies.
target_link_libraries(ringfeed_server PRIVATE gcc)
target_compile_definitions(ringfeed_server PUBLIC RINGFEED_VERSION="${PROJECT_VERSION}")
