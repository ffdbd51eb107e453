#include "kube/client.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "kube/decode.h"

namespace nlc::kube {
namespace {

// The message of a Kubernetes Status in either encoding, or nothing if the body is not one.
std::optional<std::string> StatusMessage(std::string_view content_type, std::string_view body) {
  if (content_type.starts_with(kProtobuf)) {
    const absl::StatusOr<std::string_view> object = Unwrap(body);
    if (!object.ok()) return std::nullopt;
    absl::StatusOr<ApiStatus> status = DecodeStatus(*object);
    return status.ok() ? std::optional(std::move(status->message)) : std::nullopt;
  }
  const nlohmann::json json = nlohmann::json::parse(body, nullptr, /*allow_exceptions=*/false);
  const auto kind = json.find("kind");
  if (kind == json.end() || *kind != "Status") return std::nullopt;
  const auto message = json.find("message");
  return message != json.end() && message->is_string() ? message->get<std::string>() : "";
}

absl::Status Failure(const HttpHead& head, std::string_view body) {
  const std::optional<std::string> message = StatusMessage(head.content_type, body);
  absl::Status status = StatusOfCode(head.code, message ? *message : body);
  // A load balancer's own 404 must not pass for "this node has no Lease".
  if (!message && absl::IsNotFound(status)) return absl::UnavailableError(status.message());
  return status;
}

}  // namespace

class Client::ActiveCall final : public Call, private Receiver {
 public:
  ActiveCall(Client& client, Request request, Client::OnData on_data, OnResponse on_response)
      : client_(client),
        request_(std::move(request)),
        on_data_(std::move(on_data)),
        on_response_(std::move(on_response)),
        refusal_(client.scheduler_,
                 [this] { Finish(absl::FailedPreconditionError("this replica may not write")); }) {
    response_.sent = Now();
    if (!Admitted()) {
      refusal_.ArmAt(response_.sent);
      return;
    }
    if (request_.metered) client_.budget_.Take(response_.sent);
    HttpRequest http = ToHttp(request_);
    // Connecting takes time, in which leadership can lapse.
    if (IsWrite(request_.verb)) http.may_send = [this] { return Admitted(); };
    exchange_ = client_.transport_.Start(std::move(http), *this);
  }

 private:
  Instant Now() const { return client_.scheduler_.Now(); }
  bool Admitted() const {
    return !IsWrite(request_.verb) ||
           (client_.gate_.Admits(request_.authority, Now()) && Now() <= request_.send_by);
  }
  bool Succeeded() const { return head_.code / 100 == 2; }

  void OnHead(const HttpHead& head) override {
    head_ = head;
    if (head.date) client_.clock_.OnDate(*head.date, response_.sent, Now());
    if (Succeeded() && !head.content_type.starts_with(request_.accept)) {
      Finish(absl::DataLossError(
          fmt::format("asked for {} and got {}", request_.accept, Quoted(head.content_type))));
    }
  }

  void OnData(std::string_view data) override {
    if (Succeeded() && on_data_) {
      if (const absl::Status status = on_data_(data); !status.ok()) Finish(status);
    } else if (response_.body.size() + data.size() > kMaxObjectBytes) {
      Finish(absl::DataLossError(
          fmt::format("a response is over the limit of {} bytes", kMaxObjectBytes)));
    } else {
      response_.body += data;
    }
  }

  void OnEnd(const absl::Status& status) override {
    Finish(!status.ok() || Succeeded() ? status : Failure(head_, response_.body));
  }

  void Finish(absl::Status status) {
    exchange_.reset();
    // The callback may destroy this call, so it gets nothing that the call owns.
    Response response = std::move(response_);
    response.status = std::move(status);
    response.code = head_.code;
    response.retry_after = head_.retry_after;
    const OnResponse on_response = std::move(on_response_);
    client_.Record(request_, response);
    on_response(response);
  }

  Client& client_;
  Request request_;
  Client::OnData on_data_;
  OnResponse on_response_;
  Timer refusal_;
  HttpHead head_;
  Response response_;
  std::unique_ptr<Exchange> exchange_;
};

Client::Client(Scheduler& scheduler, Transport& transport, const WriteGate& gate, Options options)
    : scheduler_(scheduler),
      transport_(transport),
      gate_(gate),
      budget_(options.qps, options.burst) {}

std::unique_ptr<Call> Client::Send(Request request, OnResponse on_response) {
  return Stream(std::move(request), nullptr, std::move(on_response));
}

std::unique_ptr<Call> Client::Stream(Request request, OnData on_data, OnResponse on_response) {
  return std::make_unique<ActiveCall>(*this, std::move(request), std::move(on_data),
                                      std::move(on_response));
}

void Client::Record(const Request& request, const Response& response) {
  if (absl::IsFailedPrecondition(response.status)) return;  // it never left
  ++counts_[{Name(request.verb), response.code}];
  if (observer_) observer_(request, response);

  const bool forbidden = absl::IsPermissionDenied(response.status);
  if (!forbidden && !absl::IsUnauthenticated(response.status)) return;
  const std::string permission = Permission(request);
  const Instant now = scheduler_.Now();
  Instant& logged = refusal_logged_.try_emplace(permission, kLongAgo).first->second;
  if (now < After(logged, 1min)) return;
  logged = now;
  log::Error(forbidden ? "A permission is missing" : "The credentials were not accepted",
             {{"permission", permission}, {"error", response.status}});
}

}  // namespace nlc::kube
