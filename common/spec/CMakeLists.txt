find_package(Boost 1.81 REQUIRED CONFIG GLOBAL)
find_package(nlohmann_json 3.11 REQUIRED GLOBAL)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

ringfeed_layer(spec)
# All four are headers only, so the installed library does not depend on them.
target_link_libraries(ringfeed_spec PUBLIC
  $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(ringfeed_spec SYSTEM
  PUBLIC $<BUILD_INTERFACE:${RANDOM123_INCLUDE_DIR}> PRIVATE ${XXHASH_INCLUDE_DIR})
