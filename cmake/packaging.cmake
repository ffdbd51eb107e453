# `cmake --install build` and, for a Debian package, `cpack --config build/CPackConfig.cmake`.

include(GNUInstallDirs)

install(TARGETS node-lifecycle-controller nlctl)
install(DIRECTORY docs/ TYPE DOC)
install(DIRECTORY helm/ DESTINATION "${CMAKE_INSTALL_DATADIR}/${PROJECT_NAME}/helm")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Kubernetes node lifecycle and taint eviction controller")
set(CPACK_PACKAGE_DESCRIPTION
    "Detects failed nodes, taints them and evicts their pods. nlctl asks it why.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The ${PROJECT_NAME} project")
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
