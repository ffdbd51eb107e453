nlc_unit_test(base_test
  LIBRARIES nlc_base nlc_yaml)
