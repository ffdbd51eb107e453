nlc_program(demo SOURCES demo.cc LIBRARIES nlc_harness)

nlc_program(real_demo SOURCES real_demo.cc LIBRARIES nlc_nodes)
add_dependencies(real_demo nlctl node-lifecycle-controller test_host)
target_compile_options(real_demo PRIVATE -O0)
