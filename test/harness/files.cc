#include "test/harness/files.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

#include "test/harness/error.h"

namespace nlc::harness {

std::string ReadFile(const std::string& path, std::size_t offset) {
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(offset));
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

void WriteFile(const std::string& path, std::string_view content) {
  const std::string draft = path + ".draft";
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  if (!file) Fail("cannot write {}", path);
  std::filesystem::rename(draft, path);
}

std::string_view LastLines(std::string_view text, int count) {
  for (std::size_t start = text.size(); start > 1; --start) {
    if (text[start - 2] == '\n' && --count == 0) return text.substr(start - 1);
  }
  return text;
}

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "nlc-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) Fail("cannot create {}", path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::Path(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

std::string TempDir::Write(std::string_view name, std::string_view content) const {
  std::string path = Path(name);
  WriteFile(path, content);
  return path;
}

}  // namespace nlc::harness
