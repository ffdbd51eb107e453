nlc_library(nlc_sim
  SOURCES
    api_server.cc
    cluster.cc
    encoding.cc
    faults.cc
    kubelet.cc
    network.cc
    object.cc
    process.cc
    store.cc
    world.cc
  PUBLIC nlc_replica
  PRIVATE nlc_wire_proto nlohmann_json::nlohmann_json)
