nlc_unit_test(nlctl_test LIBRARIES nlc_api nlc_harness nlc_nlctl)
