pkg_check_modules(libjpeg REQUIRED IMPORTED_TARGET libjpeg)

target_compile_options(ringfeed_image PRIVATE -fsanitize=fuzzer-no-link)
add_executable(jpeg_fuzzer jpeg_fuzzer.cpp)
target_link_libraries(jpeg_fuzzer PRIVATE ringfeed_image PkgConfig::libjpeg)
target_link_options(jpeg_fuzzer PRIVATE -fsanitize=fuzzer)
