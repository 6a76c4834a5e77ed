find_package(spdlog REQUIRED GLOBAL)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)

ringfeed_layer(server USES jobs engine LIBRARIES spdlog::spdlog ${YAML_CPP_LIBRARIES} PkgConfig::systemd)
target_compile_definitions(ringfeed_server PUBLIC RINGFEED_VERSION="${PROJECT_VERSION}")
