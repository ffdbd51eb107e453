#include "kube/client/client.h"

#include <utility>

#include "base/log.h"
#include "base/status.h"

namespace nlc::kube {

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
  bool Succeeded() const { return response_.code / 100 == 2; }

  void OnHead(const HttpHead& head) override {
    response_.code = head.code;
    response_.retry_after = head.retry_after;
    content_type_ = head.content_type;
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
    if (!status.ok() || Succeeded()) return Finish(status);
    ReadFailure(content_type_, response_);
    Finish(response_.status);
  }

  void Finish(absl::Status status) {
    exchange_.reset();
    // The callback may destroy this call, so it gets nothing that the call owns.
    Response response = std::move(response_);
    response.status = std::move(status);
    const OnResponse on_response = std::move(on_response_);
    client_.Record(request_, response);
    on_response(response);
  }

  Client& client_;
  Request request_;
  Client::OnData on_data_;
  OnResponse on_response_;
  Timer refusal_;
  std::string content_type_;  // of the response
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
  if (absl::IsFailedPrecondition(response.status)) return;  // it was never sent
  ++counts_[{Name(request.verb), response.code}];
  if (observer_) observer_(request, response);

  const bool forbidden = response.refusal == Refusal::kNoPermission;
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
