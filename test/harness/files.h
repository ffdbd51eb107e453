// Scratch files.

#ifndef NLC_TEST_HARNESS_FILES_H_
#define NLC_TEST_HARNESS_FILES_H_

#include <cstddef>
#include <string>
#include <string_view>

namespace nlc::harness {

// Everything from `offset` on. A file that does not exist is empty.
std::string ReadFile(const std::string& path, std::size_t offset = 0);

// Replaces the file in one step, so that no reader sees half of it.
void WriteFile(const std::string& path, std::string_view content);

// The last `count` lines of `text`.
std::string_view LastLines(std::string_view text, int count);

// A private folder that is removed with all that it holds.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string Path(std::string_view name) const;

  // Returns the file's path.
  std::string Write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_FILES_H_
