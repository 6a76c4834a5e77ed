ringfeed_layer(client USES wire LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
add_library(ringfeed::client ALIAS ringfeed_client)
target_compile_definitions(ringfeed_client PUBLIC
  $<BUILD_INTERFACE:RINGFEED_PROGRAM="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ringfeed">
  $<INSTALL_INTERFACE:RINGFEED_PROGRAM="$<INSTALL_PREFIX>/${CMAKE_INSTALL_BINDIR}/ringfeed">)
