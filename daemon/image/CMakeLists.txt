pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libjpeg spng libwebp libwebpdemux libdeflate libxxhash)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)

ringfeed_layer(image USES spec LIBRARIES PkgConfig::codecs PkgConfig::highway)

option(RINGFEED_FUZZ "Build the JPEG fuzzer, which needs Clang" OFF)
if(RINGFEED_FUZZ)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/fuzz fuzz)
endif()

# With GCC 12.2, Highway would fall back to one-lane vectors, which cannot shuffle bytes. The compiler fault behind
# that default concerns MulHigh, which is not used here.
target_compile_definitions(ringfeed_image PUBLIC HWY_BROKEN_EMU128=0)
# Highway includes these files once for each instruction set.
set_source_files_properties(kernels.cpp lockstep.cpp resample.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Floating-point exceptions are never looked at, and heeding them keeps loops with a comparison from being vectorised.
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
