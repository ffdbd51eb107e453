nlc_library(nlc_metrics
  SOURCES
    cluster_metrics.cc
    families.cc
    node_metrics.cc
    process_metrics.cc
    scrape.cc
    server.cc
  PUBLIC nlc_model
  PRIVATE nlc_version PkgConfig::microhttpd PkgConfig::prometheus)
