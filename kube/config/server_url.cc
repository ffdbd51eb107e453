#include "kube/config/server_url.h"

#include <curl/curl.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/address.h"
#include "base/status.h"
#include "base/strings.h"

namespace nlc::kube {
namespace {

using UrlHandle = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

absl::StatusOr<UrlHandle> ParseUrl(const std::string& text, std::string_view default_scheme) {
  const std::string whole =
      absl::StrContains(text, "://") ? text : fmt::format("{}://{}", default_scheme, text);
  if (std::ranges::any_of(whole, absl::ascii_iscntrl)) {
    return InvalidArgument("the URL holds a control character");
  }
  UrlHandle url(curl_url(), curl_url_cleanup);
  const CURLUcode code =
      curl_url_set(url.get(), CURLUPART_URL, whole.c_str(), CURLU_NON_SUPPORT_SCHEME);
  if (code != CURLUE_OK) return InvalidArgument("not a valid URL: {}", curl_url_strerror(code));
  return url;
}

std::string UrlPart(const UrlHandle& url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url.get(), part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return "";
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return text;
}

// `block` is a CIDR block or a single address.
bool InBlock(const IpAddress& address, std::string_view block) {
  const size_t slash = block.find('/');
  const std::optional<IpAddress> base = ParseIp(block.substr(0, slash));
  if (!base || base->bits != address.bits) return false;
  size_t length = address.bits;
  if (slash != std::string_view::npos &&
      (!absl::SimpleAtoi(ToAbsl(block.substr(slash + 1)), &length) || length > address.bits)) {
    return false;
  }
  for (size_t bit = 0; bit < length; ++bit) {
    const unsigned difference = address.bytes[bit / 8] ^ base->bytes[bit / 8];
    if ((difference & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool MatchesNoProxyEntry(const ServerUrl& server, std::string_view entry) {
  if (entry == "*") return true;
  if (const std::string port = ":" + server.port; entry.ends_with(port) && !ParseIp(entry)) {
    entry.remove_suffix(port.size());
  }
  if (const std::optional<IpAddress> address = ParseIp(server.host)) {
    return InBlock(*address, entry);
  }
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) return server.host.ends_with(entry);
  return !entry.empty() && ("." + server.host).ends_with(fmt::format(".{}", entry));
}

}  // namespace

std::string ServerUrl::Authority() const {
  return port == (tls ? "443" : "80") ? host : fmt::format("{}:{}", host, port);
}

std::string ServerUrl::ToString() const {
  return fmt::format("{}://{}{}", tls ? "https" : "http", Authority(), prefix);
}

absl::StatusOr<ServerUrl> ParseServerUrl(const std::string& text, bool assume_tls) {
  NLC_ASSIGN_OR_RETURN(const UrlHandle url, ParseUrl(text, assume_tls ? "https" : "http"));
  const std::string scheme = UrlPart(url, CURLUPART_SCHEME);
  if (scheme != "https" && scheme != "http") {
    return InvalidArgument("the URL must begin with https:// or http://");
  }
  for (const CURLUPart part :
       {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT}) {
    if (!UrlPart(url, part).empty()) {
      return InvalidArgument("the URL must have no user, password, query or fragment");
    }
  }
  ServerUrl server{.tls = scheme == "https",
                   .host = absl::AsciiStrToLower(UrlPart(url, CURLUPART_HOST)),
                   .port = UrlPart(url, CURLUPART_PORT),
                   .prefix = UrlPart(url, CURLUPART_PATH)};
  while (server.prefix.ends_with('/')) server.prefix.pop_back();
  return server;
}

std::string BracketIpv6(std::string_view host) {
  const bool bare = host.find(':') != std::string_view::npos && !host.starts_with('[');
  return bare ? fmt::format("[{}]", host) : std::string(host);
}

absl::StatusOr<std::string> ParseProxyUrl(const std::string& text) {
  NLC_ASSIGN_OR_RETURN(const UrlHandle url, ParseUrl(text, "http"));
  const std::string scheme = UrlPart(url, CURLUPART_SCHEME);
  if (scheme == "socks5" || scheme == "socks5h") {
    // With kubectl, it is always the proxy that resolves the server's name.
    curl_url_set(url.get(), CURLUPART_SCHEME, "socks5h", CURLU_NON_SUPPORT_SCHEME);
  } else if (scheme != "http" && scheme != "https") {
    return InvalidArgument("the URL must begin with http://, https:// or socks5://");
  }
  return UrlPart(url, CURLUPART_URL);  // with the scheme's port, where libcurl would assume 1080
}

bool BypassesProxy(const ServerUrl& server, std::string_view no_proxy) {
  if (IsLoopback(server.host) || server.host.ends_with(".localhost")) return true;
  const std::vector<std::string> entries =
      absl::StrSplit(absl::AsciiStrToLower(ToAbsl(no_proxy)), absl::ByAnyChar(", "));
  return std::ranges::any_of(
      entries, [&](const std::string& entry) { return MatchesNoProxyEntry(server, entry); });
}

}  // namespace nlc::kube
