nlc_program(kubectl-node_lifecycle
  SOURCES
    controls.cc
    kubectl.cc
    main.cc
    release.cc
    tunnel.cc
  LIBRARIES nlc_nlctl nlc_timeline nlohmann_json::nlohmann_json)
