nlc_program(soak SOURCES soak.cc LIBRARIES nlc_harness)
