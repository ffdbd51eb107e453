nlc_library(nlc_nlctl
  SOURCES
    client.cc
    commands.cc
    incident_views.cc
    incident_words.cc
    inquiry.cc
    invocation.cc
    node_views.cc
    output.cc
    report.cc
    report_chart.cc
    report_page.cc
    table.cc
    words.cc
    workload_views.cc
  PUBLIC nlc_api_proto nlc_base
  PRIVATE nlc_pem nlc_policy nlc_version absl::strings CLI11::CLI11 PkgConfig::utf8proc)

nlc_program(nlctl SOURCES main.cc LIBRARIES nlc_nlctl)
