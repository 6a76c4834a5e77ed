# Not a test of CTest's: test_delivery.py and test_gpu.py in tests/python run it, and give it a daemon.
get_target_property(torch_headers train_libtorch INCLUDE_DIRECTORIES)
add_executable(libtorch_tests adapter_test.cpp)
target_include_directories(libtorch_tests SYSTEM PRIVATE ${torch_headers})
target_link_libraries(libtorch_tests PRIVATE ringfeed::client GTest::gtest ${TORCH_CPU} ${TORCH_C10} ${CMAKE_DL_LIBS})
