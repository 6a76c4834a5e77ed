pkg_check_modules(compressors REQUIRED IMPORTED_TARGET blosc libdeflate liblzma libzstd zlib)
find_package(BZip2 REQUIRED)

ringfeed_layer(sources USES image cache spec LIBRARIES PkgConfig::compressors BZip2::BZip2)
