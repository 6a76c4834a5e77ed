# `cpack` in the build folder makes a .deb of all that is installed, and of the node service's config.
install(FILES configs/node.yaml DESTINATION /etc/ringfeed COMPONENT etc EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ringfeed ALL / ${PROJECT_BINARY_DIR} ringfeed etc /)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ringfeed developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The daemon, its systemd units and config, and the C++ client library with its headers.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS procps) # For the units' ExecReload.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libfmt-dev) # For linking with the client library.
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA cmake/debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
