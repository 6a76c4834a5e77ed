find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE ringfeed::client)
target_compile_definitions(_core PRIVATE RINGFEED_VERSION="${PROJECT_VERSION}")
# torch brings its own copies of some libraries, which must not meet ours. The C++ library that it has loaded by then
# may be older than the compiler's.
target_link_options(_core PRIVATE -static-libstdc++ -Wl,--exclude-libs,ALL)

# The package starts the daemon that lies beside it, whatever is on the PATH.
install(TARGETS _core ringfeed DESTINATION ringfeed COMPONENT python EXCLUDE_FROM_ALL)
if(SKBUILD)
  install(TARGETS ringfeed DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python EXCLUDE_FROM_ALL)
endif()
