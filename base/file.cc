#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>
#include <utf8.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/unique_fd.h"

namespace nlc {
namespace {

absl::Status CannotRead(const std::string& path, int error) {
  return {error == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kUnavailable,
          fmt::format("cannot read {}: {}", Quoted(path), std::generic_category().message(error))};
}

absl::StatusOr<std::string> FromUtf16(std::string_view bytes, bool big_endian) {
  if (bytes.size() % 2 != 0) return InvalidArgument("the UTF-16 text is cut short");
  std::u16string units;
  for (; !bytes.empty(); bytes.remove_prefix(2)) {
    const auto high = static_cast<unsigned char>(bytes[big_endian ? 0 : 1]);
    const auto low = static_cast<unsigned char>(bytes[big_endian ? 1 : 0]);
    units += static_cast<char16_t>((high << 8U) | low);
  }
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::invalid_utf16&) {
    return InvalidArgument("the UTF-16 text has half of a surrogate pair");
  }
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

absl::StatusOr<std::string> NormalizeText(std::string_view bytes) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string converted;
  if (const bool big_endian = bytes.starts_with("\xFE\xFF");
      big_endian || bytes.starts_with("\xFF\xFE")) {
    NLC_ASSIGN_OR_RETURN(converted, FromUtf16(bytes, big_endian));
    bytes = converted;
  }
  while (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  if (bytes.find('\0') != std::string_view::npos) {
    return InvalidArgument("it holds a NUL byte, so it is not text; save it as UTF-8");
  }
  return absl::StrReplaceAll(ToAbsl(bytes), {{"\r\n", "\n"}, {"\r", "\n"}});
}

}  // namespace nlc
