find_package(benchmark CONFIG REQUIRED)

nlc_library(nlc_chart SOURCES chart.cc PUBLIC nlc_base)
target_compile_options(nlc_chart PRIVATE -O0)

nlc_program(bench_versus
  SOURCES everything.cc lost.cc pod_ports.cc stage.cc versus.cc
  LIBRARIES nlc_chart nlc_harness absl::flags absl::flags_parse nlohmann_json::nlohmann_json)
# It only waits for other programs.
target_compile_options(bench_versus PRIVATE -O0)

nlc_program(bench_failover
  SOURCES arena.cc failover.cc failover_faults.cc lanes.cc ordinary_faults.cc steady_caller.cc
  LIBRARIES nlc_chart nlc_nodes absl::flags absl::flags_parse)
add_dependencies(bench_failover nlctl node-lifecycle-controller test_host)
target_compile_options(bench_failover PRIVATE -O0)

nlc_program(bench_micro
  SOURCES micro.cc replay.cc samples.cc
  LIBRARIES nlc_metrics nlc_runtime nlc_wire_proto benchmark::benchmark_main)
add_test(NAME bench_micro COMMAND bench_micro --benchmark_min_time=0 "--benchmark_filter=Decode|/1000/")
set_tests_properties(bench_micro PROPERTIES LABELS bench)

# Apart from bench_micro, which would otherwise get the harness's unoptimised templates.
nlc_program(bench_probing
  SOURCES probing.cc
  LIBRARIES nlc_probe_sockets nlc_harness benchmark::benchmark_main)
