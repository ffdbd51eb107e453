# One program for kube/, informer/, leases/ and controller/, which share these fakes. What the
# controller decides is tested in test/timelines/.
nlc_unit_test(core_test LIBRARIES nlc_election nlc_writer nlohmann_json::nlohmann_json)
