#include "cmd/nlctl/commands.h"

int main(int argc, char** argv) {
  return nlc::nlctl::Main({argv + 1, argv + argc}, nlc::nlctl::Program::kNlctl,
                          nlc::nlctl::AskServer);
}
