ringfeed_tests(units ringfeed_server)
