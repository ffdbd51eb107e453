nlc_unit_test(base_test
  LIBRARIES nlc_base nlc_yaml)
set_property(TEST base_test APPEND PROPERTY LABELS threads)
