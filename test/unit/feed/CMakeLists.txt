# Apart from api_test, because ThreadSanitizer cannot see the locks inside the packaged gRPC.
nlc_unit_test(feed_test LIBRARIES nlc_api)
set_property(TEST feed_test APPEND PROPERTY LABELS threads)
