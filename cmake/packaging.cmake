# `cmake --install build` and, for a Debian package, `cpack --config build/CPackConfig.cmake`.

include(GNUInstallDirs)

set(programs node-lifecycle-controller nlctl kubectl-node_lifecycle)
install(TARGETS ${programs})
install(PROGRAMS packaging/kubectl_complete-node_lifecycle TYPE BIN)

set(shells bash zsh fish)
set(places bash-completion/completions/nlctl zsh/vendor-completions/_nlctl
           fish/vendor_completions.d/nlctl.fish)
foreach(shell place IN ZIP_LISTS shells places)
  set(script "${PROJECT_BINARY_DIR}/nlctl.${shell}")
  add_custom_command(OUTPUT "${script}" COMMAND nlctl completion ${shell} > "${script}"
                     DEPENDS nlctl)
  list(APPEND completions "${script}")
  cmake_path(GET place PARENT_PATH folder)
  cmake_path(GET place FILENAME name)
  install(FILES "${script}" DESTINATION "${CMAKE_INSTALL_DATADIR}/${folder}" RENAME ${name})
endforeach()

# All that must be built before an install.
add_custom_target(packaged ALL DEPENDS ${completions})
add_dependencies(packaged ${programs})

install(DIRECTORY docs/ TYPE DOC)
install(FILES CHANGELOG.md TYPE DOC)
# The licences of what is linked statically, where the system keeps them as Debian does.
foreach(package libabsl-dev libgrpc-dev libgrpc++-dev libprotobuf-dev)
  install(FILES /usr/share/doc/${package}/copyright TYPE DOC RENAME ${package}.copyright OPTIONAL)
endforeach()
install(DIRECTORY helm/ DESTINATION "${CMAKE_INSTALL_DATADIR}/${PROJECT_NAME}/helm")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Kubernetes node lifecycle and taint eviction controller")
set(CPACK_PACKAGE_DESCRIPTION
    "Detects failed nodes, taints them and evicts their pods. nlctl and a kubectl plugin ask it why.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The ${PROJECT_NAME} project")
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
