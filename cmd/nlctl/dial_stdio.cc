#include "cmd/nlctl/dial_stdio.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <string_view>

#include "base/status.h"
#include "base/unique_fd.h"

namespace nlc::nlctl {
namespace {

// False at the end of either. Both block, so a write is whole.
bool CopySome(int from, int to) {
  std::array<char, 32768> buffer{};
  const ssize_t size = read(from, buffer.data(), buffer.size());
  return size > 0 && write(to, buffer.data(), size) == size;
}

}  // namespace

absl::Status DialStdio(const std::string& server) {
  constexpr std::string_view kScheme = "unix:";
  sockaddr_un address{.sun_family = AF_UNIX};
  if (!server.starts_with(kScheme))
    return InvalidArgument("--server: {} is not unix:PATH", Quoted(server));
  server.copy(address.sun_path, sizeof address.sun_path - 1, kScheme.size());
  const UniqueFd replica(socket(AF_UNIX, SOCK_STREAM, 0));
  if (connect(replica.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return absl::UnavailableError(fmt::format("{}: {}", server, std::strerror(errno)));

  std::array<pollfd, 2> sources = {{{STDIN_FILENO, POLLIN}, {replica.get(), POLLIN}}};
  while (poll(sources.data(), sources.size(), -1) > 0) {
    if (sources[0].revents != 0 && !CopySome(STDIN_FILENO, replica.get())) break;
    if (sources[1].revents != 0 && !CopySome(replica.get(), STDOUT_FILENO)) break;
  }
  return absl::OkStatus();
}

}  // namespace nlc::nlctl
