# One program for kube/, informer/, leases/, controller/ and the replica, which share these fakes.
# What the controller decides is tested in test/timelines/.
nlc_unit_test(core_test LIBRARIES nlc_runtime nlohmann_json::nlohmann_json)
