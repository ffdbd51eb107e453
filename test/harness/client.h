// A blocking HTTP client with the verbs of the Kubernetes API. It shares no code with the product's
// client, so that a mistake in one cannot hide the same mistake in the other.

#ifndef NLC_TEST_HARNESS_CLIENT_H_
#define NLC_TEST_HARNESS_CLIENT_H_

#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "base/time.h"
#include "test/harness/certificates.h"
#include "test/harness/wait.h"

namespace nlc::harness {

using Json = nlohmann::json;

// A server, and who we are to it.
struct Endpoint {
  std::string url;
  std::string ca_file;
  std::string token;
  KeyPair client_certificate;
};

// The text of a kubeconfig whose only context is `endpoint`.
std::string Kubeconfig(const Endpoint& endpoint);

using Headers = std::map<std::string, std::string>;  // names in lower case

struct Request {
  std::string method = "GET";
  std::string target;  // path and query
  Headers headers;
  std::string body;
  Duration timeout = kPatience;  // zero for none
};

struct Response {
  bool ok() const { return code >= 200 && code < 300; }

  int code = 0;  // 0 if no answer came
  Headers headers;
  std::string body;
  std::string error;  // why the exchange did not finish
};

// A strategic merge patch.
Request PatchRequest(std::string path, const Json& patch);
Request CreateRequest(std::string collection, const Json& object);

// Thread-safe.
class Client {
 public:
  explicit Client(Endpoint endpoint);
  ~Client();

  const Endpoint& endpoint() const { return endpoint_; }

  // These two report failure in the Response. Stream calls `progress` as the answer arrives, and
  // often while nothing does. That may consume the body so far, and returns false to hang up.
  Response Send(const Request& request) const;
  Response Stream(const Request& request, const std::function<bool(Response&)>& progress) const;

  // The rest throw unless the server agrees.
  Json Call(const Request& request) const;
  Json Get(const std::string& path) const;
  Json Create(const std::string& collection, const Json& object) const;
  Json Replace(const std::string& path, const Json& object) const;
  Json Patch(const std::string& path, const Json& strategic_merge_patch) const;
  void Delete(const std::string& path) const;
  bool Exists(const std::string& path) const;

  // The array of a collection's items.
  Json List(const std::string& collection) const;
  // Visits them a page at a time, and returns the list's resourceVersion.
  std::string ForEach(const std::string& collection,
                      const std::function<void(const Json&)>& visit) const;

 private:
  class Connection;

  std::unique_ptr<Connection> TakeConnection() const;

  Endpoint endpoint_;
  mutable Mutex mutex_;
  mutable std::vector<std::unique_ptr<Connection>> idle_ ABSL_GUARDED_BY(mutex_);
};

// `path` with one more "name=value" in its query.
std::string WithQuery(std::string_view path, std::string_view parameter);

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_CLIENT_H_
