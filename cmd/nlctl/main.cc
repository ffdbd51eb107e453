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

// gRPC's log repeats what a call's status says, except that a certificate or a key is invalid.
void PrintGrpcLog(gpr_log_func_args* entry) {
  const std::string_view message = entry->message;
  if (message.starts_with("Invalid ")) std::cerr << "error: " + nlc::Printable(message) + "\n";
}

}  // namespace

int main(int argc, char** argv) {
  gpr_set_log_function(PrintGrpcLog);
  const bool colour = isatty(STDOUT_FILENO) == 1 && Environment("NO_COLOR").empty() &&
                      Environment("TERM") != "dumb";
  return static_cast<int>(nlc::nlctl::Run({argv + 1, argv + argc}, {std::cout, std::cerr, colour}));
}
