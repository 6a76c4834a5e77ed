# A program of its own, since the client finds the driver by the name that this stand-in takes.
add_library(fake_cuda SHARED driver/driver.cpp)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
ringfeed_tests(cuda ringfeed_client fake_cuda)
