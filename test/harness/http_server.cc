#include "test/harness/http_server.h"

#include <fmt/format.h>

#include <cstddef>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"

namespace nlc::harness {
namespace {

Request ParseRequestHead(const std::string& head) {
  Request request = {.timeout = 0s};
  std::istringstream lines(head);
  std::string line;
  lines >> request.method >> request.target;
  std::getline(lines, line);
  while (std::getline(lines, line)) {
    const std::size_t colon = line.find(':');
    request.headers[absl::AsciiStrToLower(line.substr(0, colon))] =
        std::string(absl::StripAsciiWhitespace(line.substr(colon + 1)));
  }
  return request;
}

}  // namespace

std::optional<Request> ReadRequest(const std::function<bool(std::string&)>& receive) {
  std::string buffer;
  std::size_t head_size = 0;
  while ((head_size = buffer.find("\r\n\r\n")) == std::string::npos) {
    if (!receive(buffer)) return std::nullopt;
  }
  Request request = ParseRequestHead(buffer.substr(0, head_size));
  buffer.erase(0, head_size + 4);
  const std::size_t body_size = std::stoul("0" + request.headers["content-length"]);
  while (buffer.size() < body_size) {
    if (!receive(buffer)) return std::nullopt;
  }
  request.body = std::move(buffer);
  for (const char* name : {"host", "connection", "content-length", "expect"}) {
    request.headers.erase(name);
  }
  return request;
}

std::string ResponseHead(const Response& response) {
  std::string head = fmt::format("HTTP/1.1 {} -\r\ntransfer-encoding: chunked\r\n", response.code);
  for (const auto& [name, value] : response.headers) {
    if (name == "connection" || name == "content-length" || name == "transfer-encoding") continue;
    head += fmt::format("{}: {}\r\n", name, value);
  }
  return head + "\r\n";
}

std::string Chunk(std::string_view bytes) {
  return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
}

std::string WholeResponse(const Response& response) {
  return ResponseHead(response) + (response.body.empty() ? "" : Chunk(response.body)) + Chunk("");
}

}  // namespace nlc::harness
