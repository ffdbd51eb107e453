#include <grpc/support/log.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string_view>

#include "base/strings.h"
#include "cmd/nlctl/commands.h"

namespace {

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Why a certificate was refused is only in gRPC's log.
void PrintGrpcLog(gpr_log_func_args* entry) {
  std::cerr << "gRPC: " + nlc::Printable(entry->message) + "\n";
}

}  // namespace

int main(int argc, char** argv) {
  gpr_set_log_function(PrintGrpcLog);
  const bool colour = isatty(STDOUT_FILENO) == 1 && Environment("NO_COLOR").empty() &&
                      Environment("TERM") != "dumb";
  return static_cast<int>(nlc::nlctl::Run({argv + 1, argv + argc}, {std::cout, std::cerr, colour}));
}
