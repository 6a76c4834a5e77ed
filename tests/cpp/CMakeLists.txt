find_package(GTest REQUIRED)

# ringfeed_tests(NAME library...) makes one test program from the sources in the current folder.
function(ringfeed_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE GTest::gtest_main fmt::fmt ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(image)
add_subdirectory(units)
add_subdirectory(daemon)
add_subdirectory(faults)
add_subdirectory(cuda)
if(RINGFEED_EXAMPLES)
  add_subdirectory(libtorch)
endif()
