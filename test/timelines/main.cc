// Usage: timeline_test [--regenerate] FILE_OR_FOLDER...
//
// Runs the commands of each timeline, and compares what happens with the indented lines between
// them. README.md has the language.

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <filesystem>
#include <fstream>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "test/timelines/script.h"

namespace nlc::timelines {
namespace {

using Lines = std::vector<std::string>;
constexpr std::string_view kIndent = "    ";

Lines ReadLines(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot be read");
  Lines lines;
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    lines.push_back(line);
  }
  return lines;
}

// The same commands and comments, with what really happens between them.
Lines Replay(const Lines& written) {
  Script script;
  Lines result;
  for (const std::string& line : written) {
    if (line.starts_with(kIndent)) continue;
    result.push_back(line);
    if (line.empty() || line.starts_with('#')) continue;
    try {
      for (const std::string& output : script.Run(line))
        result.push_back(std::string(kIndent) + output);
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("'{}': {}", line, error.what()));
    }
  }
  return result;
}

void Check(const std::filesystem::path& path, bool regenerate) {
  const Lines expected = ReadLines(path);
  const Lines actual = Replay(expected);
  if (actual == expected) return;
  if (regenerate) {
    std::ofstream file(path);
    for (const std::string& line : actual) file << line << '\n';
    if (!file.flush()) throw std::runtime_error("cannot be written");
    return fmt::print("{}: regenerated\n", path.string());
  }
  const auto [wanted, got] = std::ranges::mismatch(expected, actual);
  throw std::runtime_error(fmt::format("line {}\n  expected: {}\n  happened: {}",
                                       wanted - expected.begin() + 1,
                                       wanted != expected.end() ? *wanted : "nothing more",
                                       got != actual.end() ? *got : "nothing more"));
}

int Main(Lines arguments) {
  const bool regenerate = std::erase(arguments, "--regenerate") > 0;
  std::set<std::filesystem::path> paths;
  for (const std::string& argument : arguments) {
    if (!std::filesystem::is_directory(argument)) {
      paths.insert(argument);
      continue;
    }
    for (const auto& entry : std::filesystem::recursive_directory_iterator(argument)) {
      if (entry.path().extension() == ".timeline") paths.insert(entry.path());
    }
  }
  int failed = 0;
  for (const std::filesystem::path& path : paths) {
    try {
      Check(path, regenerate);
    } catch (const std::exception& error) {
      fmt::print("{}: {}\n", path.string(), error.what());
      ++failed;
    }
  }
  fmt::print("{} timelines, {} failed\n", paths.size(), failed);
  return paths.empty() || failed > 0 ? 1 : 0;
}

}  // namespace
}  // namespace nlc::timelines

int main(int argc, char** argv) { return nlc::timelines::Main({argv + 1, argv + argc}); }
