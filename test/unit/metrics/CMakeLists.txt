nlc_unit_test(metrics_test LIBRARIES nlc_metrics)
set_property(TEST metrics_test APPEND PROPERTY LABELS threads)
