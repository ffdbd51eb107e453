nlc_program(demo SOURCES demo.cc LIBRARIES nlc_harness)
