nlc_unit_test(api_test LIBRARIES nlc_api nlc_harness nlc_nlctl)
