pkg_check_modules(references REQUIRED IMPORTED_TARGET libjpeg spng libwebp libdeflate)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fuzz_targets OBJECT ${sources})
target_link_libraries(fuzz_targets PUBLIC ringfeed_plan ringfeed_sources ringfeed_wire fmt::fmt PkgConfig::references)

# Without RINGFEED_FUZZ the sources are only known to the build, so that clang-tidy checks them.
if(RINGFEED_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
