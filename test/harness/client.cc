#include "test/harness/client.h"

#include <curl/curl.h>

#include <cstddef>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/strings.h"
#include "test/harness/error.h"

namespace nlc::harness {
namespace {

std::size_t AppendBody(char* bytes, std::size_t /*one*/, std::size_t size, void* response) {
  static_cast<Response*>(response)->body.append(bytes, size);
  return size;
}

[[noreturn]] void FailExchange(const Request& request, const Response& response) {
  Fail("{} {}: {} {}{}", request.method, request.target, response.code, response.error,
       response.body);
}

}  // namespace

// One exchange at a time, over a connection that is kept alive between them.
class Client::Connection {
 public:
  explicit Connection(const Endpoint& endpoint) : endpoint_(endpoint) {}

  Response Exchange(const Request& request, const std::function<bool(Response&)>& progress) {
    Response response;
    Prepare(request, response);
    curl_multi_add_handle(multi_.get(), easy_.get());
    for (int running = 1;;) {
      curl_multi_perform(multi_.get(), &running);
      if (response.code == 0 && (running == 0 || !response.body.empty() || HeadArrived())) {
        ReadHead(response);
      }
      if (!progress(response) || running == 0) break;
      curl_multi_poll(multi_.get(), nullptr, 0, /*timeout_ms=*/25, nullptr);
    }
    int queued = 0;
    const CURLMsg* end = curl_multi_info_read(multi_.get(), &queued);
    if (end == nullptr) {
      response.error = "hung up";
    } else if (end->data.result != CURLE_OK) {
      response.error = curl_easy_strerror(end->data.result);
    }
    curl_multi_remove_handle(multi_.get(), easy_.get());
    return response;
  }

 private:
  void Prepare(const Request& request, Response& response) {
    Headers headers = request.headers;
    if (!endpoint_.token.empty()) headers.emplace("authorization", "Bearer " + endpoint_.token);
    curl_slist* lines = curl_slist_append(nullptr, "Expect:");
    for (const auto& [name, value] : headers) {
      lines = curl_slist_append(lines, fmt::format("{}: {}", name, value).c_str());
    }
    header_lines_.reset(lines);

    CURL* easy = easy_.get();
    curl_easy_reset(easy);
    curl_easy_setopt(easy, CURLOPT_URL, (endpoint_.url + request.target).c_str());
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, lines);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, request.timeout / 1ms);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, AppendBody);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &response);
    if (!request.body.empty()) {
      curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.data());
      curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE,
                       static_cast<curl_off_t>(request.body.size()));
    }
    SetFile(CURLOPT_CAINFO, endpoint_.ca_file);
    SetFile(CURLOPT_SSLCERT, endpoint_.client_certificate.certificate_file);
    SetFile(CURLOPT_SSLKEY, endpoint_.client_certificate.key_file);
  }

  void SetFile(CURLoption option, const std::string& path) {
    if (!path.empty()) curl_easy_setopt(easy_.get(), option, path.c_str());
  }

  bool HeadArrived() const {
    return curl_easy_nextheader(easy_.get(), CURLH_HEADER, -1, nullptr) != nullptr;
  }

  void ReadHead(Response& response) const {
    long code = 0;  // NOLINT(google-runtime-int): libcurl's type
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &code);
    response.code = static_cast<int>(code);
    curl_header* header = nullptr;
    while ((header = curl_easy_nextheader(easy_.get(), CURLH_HEADER, -1, header)) != nullptr) {
      response.headers[absl::AsciiStrToLower(header->name)] = header->value;
    }
  }

  const Endpoint& endpoint_;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(),
                                                               curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> header_lines_{nullptr,
                                                                            curl_slist_free_all};
};

std::string Kubeconfig(const Endpoint& endpoint) {
  Json cluster = {{"server", endpoint.url}};
  if (!endpoint.ca_file.empty()) cluster["certificate-authority"] = endpoint.ca_file;
  Json user = Json::object();
  if (!endpoint.token.empty()) user["token"] = endpoint.token;
  if (!endpoint.client_certificate.key_file.empty()) {
    user["client-certificate"] = endpoint.client_certificate.certificate_file;
    user["client-key"] = endpoint.client_certificate.key_file;
  }
  return fmt::format(R"({{
  "apiVersion": "v1",
  "kind": "Config",
  "current-context": "local",
  "contexts": [{{"name": "local", "context": {{"cluster": "local", "user": "local"}}}}],
  "clusters": [{{"name": "local", "cluster": {}}}],
  "users": [{{"name": "local", "user": {}}}]
}}
)",
                     cluster.dump(), user.dump());
}

Request PatchRequest(std::string path, const Json& patch) {
  return {.method = "PATCH",
          .target = std::move(path),
          .headers = {{"content-type", "application/strategic-merge-patch+json"}},
          .body = patch.dump()};
}

Request CreateRequest(std::string collection, const Json& object) {
  return {.method = "POST",
          .target = std::move(collection),
          .headers = {{"content-type", "application/json"}},
          .body = object.dump()};
}

std::string WithQuery(std::string_view path, std::string_view parameter) {
  return fmt::format("{}{}{}", path, path.find('?') == std::string_view::npos ? '?' : '&',
                     parameter);
}

Client::Client(Endpoint endpoint) : endpoint_(std::move(endpoint)) {
  static const CURLcode kInitialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kInitialised != CURLE_OK) Fail("libcurl: {}", curl_easy_strerror(kInitialised));
}

Client::~Client() = default;

std::unique_ptr<Client::Connection> Client::TakeConnection() const {
  const MutexLock lock(mutex_);
  if (idle_.empty()) return std::make_unique<Connection>(endpoint_);
  std::unique_ptr<Connection> connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

Response Client::Stream(const Request& request,
                        const std::function<bool(Response&)>& progress) const {
  std::unique_ptr<Connection> connection = TakeConnection();
  Response response = connection->Exchange(request, progress);
  const MutexLock lock(mutex_);
  idle_.push_back(std::move(connection));
  return response;
}

Response Client::Send(const Request& request) const {
  return Stream(request, [](Response&) { return true; });
}

Json Client::Call(const Request& request) const {
  const Response response = Send(request);
  if (!response.ok() || !response.error.empty()) FailExchange(request, response);
  return Json::parse(response.body);
}

Json Client::Get(const std::string& path) const { return Call({.target = path}); }

Json Client::Create(const std::string& collection, const Json& object) const {
  return Call(CreateRequest(collection, object));
}

Json Client::Replace(const std::string& path, const Json& object) const {
  Request request = CreateRequest(path, object);
  request.method = "PUT";
  return Call(request);
}

Json Client::Patch(const std::string& path, const Json& strategic_merge_patch) const {
  return Call(PatchRequest(path, strategic_merge_patch));
}

void Client::Delete(const std::string& path) const { Call({.method = "DELETE", .target = path}); }

bool Client::Exists(const std::string& path) const {
  const Request request = {.target = path};
  const Response response = Send(request);
  if (!response.ok() && response.code != 404) FailExchange(request, response);
  return response.ok();
}

Json Client::List(const std::string& collection) const {
  Json items = Json::array();
  ForEach(collection, [&](const Json& item) { items.push_back(item); });
  return items;
}

std::string Client::ForEach(const std::string& collection,
                            const std::function<void(const Json&)>& visit) const {
  for (std::string next;;) {
    const Json page = Get(WithQuery(collection, "limit=500&continue=" + UrlEscape(next)));
    for (const Json& item : page.at("items")) visit(item);
    next = page.at("metadata").value("continue", "");
    if (next.empty()) return page.at("metadata").at("resourceVersion");
  }
}

}  // namespace nlc::harness
