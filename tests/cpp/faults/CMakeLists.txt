add_library(fault_shim MODULE shim/shim.cpp)
target_link_libraries(fault_shim PRIVATE ${CMAKE_DL_LIBS})

ringfeed_tests(faults ringfeed_client ringfeed_sources)
target_compile_definitions(faults_tests PRIVATE FAULT_SHIM="$<TARGET_FILE:fault_shim>")
add_dependencies(faults_tests ringfeed fault_shim)
