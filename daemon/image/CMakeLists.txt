pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libjpeg spng libwebp libwebpdemux libdeflate libxxhash)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)

ringfeed_layer(image USES spec LIBRARIES PkgConfig::codecs PkgConfig::highway)

# Highway includes these files once for each instruction set.
set_source_files_properties(kernels.cpp lockstep.cpp resample.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Floating-point exceptions are never looked at, and heeding them keeps loops with a comparison from being vectorised.
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
