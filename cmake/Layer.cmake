# ringfeed_layer(NAME [USES layer...] [LIBRARIES library...])
#
# Makes the static library ringfeed_NAME from the sources in the current folder. Its headers are included as
# "NAME/file.hpp" through an include path that holds this folder alone, so including a layer that is not
# reachable through USES fails to compile.
function(ringfeed_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  set(headers ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/${name} SYMBOLIC)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM arg_USES PREPEND ringfeed_)

  add_library(ringfeed_${name} STATIC ${sources})
  set_target_properties(ringfeed_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(ringfeed_${name} PUBLIC $<BUILD_INTERFACE:${headers}>)
  target_link_libraries(ringfeed_${name} PUBLIC ringfeed_headers ${arg_USES} PRIVATE fmt::fmt ${arg_LIBRARIES})
endfunction()
