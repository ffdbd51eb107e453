# The folders here mirror the product's. Several may share a program, because each program is one
# translation unit, and parsing headers takes most of its build.

nlc_unit_test(base_test FOLDERS base LIBRARIES nlc_base nlc_yaml)

# Most of these share the fakes in kube/client/. The controller's decisions are tested in
# test/timelines/.
nlc_unit_test(core_test
  FOLDERS kube/objects kube/client informer leases election model controller runtime timeline
  LIBRARIES nlc_runtime nlc_timeline nlohmann_json::nlohmann_json)

# Two files of the harness rather than all of it, which sanitizer builds would have to compile.
nlc_unit_test(kubeconfig_test
  FOLDERS kube/config
  SOURCES ../harness/certificates.cc ../harness/files.cc
  LIBRARIES nlc_kube_transport OpenSSL::Crypto)

nlc_unit_test(probes_test
  FOLDERS probes fencing
  LIBRARIES nlc_fencing nlc_harness nlc_probe_sockets gRPC::grpc++)
nlc_unit_test(policy_test FOLDERS policy LIBRARIES nlc_policy)
nlc_unit_test(metrics_test FOLDERS metrics LIBRARIES nlc_metrics)
nlc_unit_test(coverage_test SOURCES sim/coverage_test.cc ../sim/coverage.cc LIBRARIES nlc_base)

# The Feed is tested apart, because ThreadSanitizer cannot see the locks inside the packaged gRPC.
nlc_unit_test(api_test FOLDERS api EXCEPT api/feed_test.cc LIBRARIES nlc_api nlc_harness nlc_nlctl)
nlc_unit_test(feed_test SOURCES api/feed_test.cc LIBRARIES nlc_api)

nlc_unit_test(nlctl_test FOLDERS cmd/nlctl LIBRARIES nlc_api nlc_harness nlc_nlctl)
nlc_unit_test(options_test
  FOLDERS cmd/node-lifecycle-controller
  LIBRARIES nlc_options nlc_version nlohmann_json::nlohmann_json)

set_property(TEST base_test feed_test metrics_test APPEND PROPERTY LABELS threads)
