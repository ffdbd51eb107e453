// Stands in for libFuzzer's main: gives a fuzz target each file of a corpus, so that whatever
// fuzzing once found stays a test under any compiler.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

int main(int argc, char** argv) {
  if (argc != 2 || !std::filesystem::is_directory(argv[1]) || std::filesystem::is_empty(argv[1])) {
    std::cerr << "Give one folder that holds inputs.\n";
    return 2;
  }
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    std::cerr << entry.path().string() << '\n';
    std::ifstream file(entry.path(), std::ios::binary);
    if (!file) return 1;
    const std::vector<uint8_t> input(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
  return 0;
}
