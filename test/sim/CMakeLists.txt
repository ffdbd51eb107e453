nlc_library(nlc_sim
  SOURCES
    api_server.cc
    bmcs.cc
    built_in.cc
    built_in_evictions.cc
    cluster.cc
    encoding.cc
    faults.cc
    kubelet.cc
    machines.cc
    network.cc
    object.cc
    orphan_collector.cc
    process.cc
    sockets.cc
    store.cc
    twin.cc
    world.cc
  PUBLIC nlc_runtime
  PRIVATE nlc_wire_proto nlohmann_json::nlohmann_json)

nlc_program(simulate
  SOURCES
    common_checks.cc
    core_long_faults.cc
    core_replica_faults.cc
    core_scenario.cc
    coverage.cc
    lateness.cc
    main.cc
    mass_silence.cc
    never_worse.cc
    rest.cc
    safety.cc
    safety_nodes.cc
    safety_pods.cc
    scenario.cc
    truth.cc
    wire_log.cc
    workloads/agents.cc
    workloads/bmc_incidents.cc
    workloads/checks.cc
    workloads/circumstances.cc
    workloads/companion.cc
    workloads/control_incidents.cc
    workloads/dead_pods.cc
    workloads/downtime.cc
    workloads/evictions.cc
    workloads/evidence.cc
    workloads/failing_pods.cc
    workloads/fences.cc
    workloads/incidents.cc
    workloads/life.cc
    workloads/machine_incidents.cc
    workloads/orphans.cc
    workloads/pod_incidents.cc
    workloads/pod_networks.cc
    workloads/serving_pods.cc
    workloads/site.cc
  LIBRARIES nlc_sim)

add_test(NAME simulate COMMAND simulate --seeds 150)
set_tests_properties(simulate PROPERTIES LABELS sim TIMEOUT 600)

foreach(family probes companion failover fencing)
  add_test(NAME simulate_${family} COMMAND simulate ${family} --seeds 30)
  set_tests_properties(simulate_${family} PROPERTIES LABELS sim TIMEOUT 600)
  add_test(NAME simulate_${family}_copies COMMAND simulate ${family} --seeds 5 --copies)
  set_tests_properties(simulate_${family}_copies PROPERTIES LABELS determinism TIMEOUT 300)
endforeach()

add_test(NAME simulate_copies COMMAND simulate --seeds 90 --copies)
set_tests_properties(simulate_copies PROPERTIES LABELS determinism TIMEOUT 300)

add_test(NAME simulate_repeats COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/repeats_test.sh"
                                       $<TARGET_FILE:simulate>)
set_tests_properties(simulate_repeats PROPERTIES LABELS determinism TIMEOUT 300)
