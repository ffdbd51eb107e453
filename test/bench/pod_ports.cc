#include "test/bench/pod_ports.h"

#include <stop_token>

#include "base/time.h"

namespace nlc::harness {

PodPorts::PodPorts()
    : thread_([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          if (listener_.Accept(100ms)) ++connections_;
        }
      }) {}

}  // namespace nlc::harness
