// The server's side of HTTP/1.1, for the harness's own servers.

#ifndef NLC_TEST_HARNESS_HTTP_SERVER_H_
#define NLC_TEST_HARNESS_HTTP_SERVER_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "test/harness/client.h"

namespace nlc::harness {

// `receive` appends whatever has arrived, and returns false once no more will.
std::optional<Request> ReadRequest(const std::function<bool(std::string&)>& receive);

// A response is its head and then chunks, of which an empty one is the last.
std::string ResponseHead(const Response& response);
std::string Chunk(std::string_view bytes);
std::string WholeResponse(const Response& response);

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_HTTP_SERVER_H_
