pkg_check_modules(encoders REQUIRED IMPORTED_TARGET libjpeg spng libwebp)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
ringfeed_tests(image ringfeed_image PkgConfig::encoders PkgConfig::highway)
