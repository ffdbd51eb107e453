#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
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

void AppendUtf8(char32_t rune, std::string& text) {
  constexpr std::array<char32_t, 4> kLeads = {0x00, 0xC0, 0xE0, 0xF0};
  size_t rest = 0;
  for (const char32_t limit : {0x80U, 0x800U, 0x10000U}) rest += rune >= limit ? 1 : 0;
  text += static_cast<char>(kLeads[rest] | (rune >> (6 * rest)));
  while (rest-- > 0) text += static_cast<char>(0x80U | ((rune >> (6 * rest)) & 0x3FU));
}

absl::StatusOr<std::string> FromUtf16(std::string_view bytes, bool big_endian) {
  const auto take_unit = [&]() -> char32_t {
    const char32_t high = static_cast<unsigned char>(bytes[big_endian ? 0 : 1]);
    const char32_t low = static_cast<unsigned char>(bytes[big_endian ? 1 : 0]);
    bytes.remove_prefix(2);
    return (high << 8U) | low;
  };
  if (bytes.size() % 2 != 0) return InvalidArgument("the UTF-16 text is cut short");
  std::string text;
  while (!bytes.empty()) {
    char32_t rune = take_unit();
    if (rune >= 0xD800 && rune <= 0xDFFF) {
      const char32_t second = bytes.empty() ? 0 : take_unit();
      if (rune > 0xDBFF || second < 0xDC00 || second > 0xDFFF) {
        return InvalidArgument("the UTF-16 text has half of a surrogate pair");
      }
      rune = 0x10000 + ((rune - 0xD800) << 10U) + (second - 0xDC00);
    }
    AppendUtf8(rune, text);
  }
  return text;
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
