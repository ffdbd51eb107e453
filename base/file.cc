#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "base/status.h"
#include "base/strings.h"
#include "base/unique_fd.h"

namespace nlc {
namespace {

absl::Status CannotRead(const std::string& path, int error) {
  return {error == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kUnavailable,
          fmt::format("cannot read {}: {}", Quoted(path), std::generic_category().message(error))};
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes) {
  // Opened without blocking, since a named pipe that has no writer would hang.
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.valid() || fcntl(file.get(), F_SETFL, 0) != 0) return CannotRead(path, errno);
  std::string bytes;
  std::array<char, 16384> chunk{};
  while (bytes.size() <= max_bytes) {
    const ssize_t count = read(file.get(), chunk.data(), chunk.size());
    if (count == 0) return bytes;
    if (count > 0) {
      bytes.append(chunk.data(), static_cast<size_t>(count));
    } else if (errno != EINTR) {
      return CannotRead(path, errno);
    }
  }
  return InvalidArgument("{} is larger than the limit of {} bytes", Quoted(path), max_bytes);
}

absl::Status ReplaceFile(const std::string& path, std::string_view content) {
  const std::string temporary = path + ".new";
  std::ofstream out(temporary, std::ios::trunc);
  out << content;
  out.close();
  std::error_code error(out ? 0 : errno, std::generic_category());
  if (!error) std::filesystem::rename(temporary, path, error);
  return error ? absl::UnavailableError(fmt::format("{}: {}", path, error.message()))
               : absl::OkStatus();
}

}  // namespace nlc
