#include "api/service.h"

#include <grpc/grpc_security_constants.h>
#include <grpcpp/alarm.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/access.h"
#include "api/certificates.h"
#include "api/queries.h"
#include "api/watches.h"
#include "base/mutex.h"
#include "base/status.h"
#include "grpc/health/v1/health.pb.h"
#include "nodelifecycle/v1/service.grpc.pb.h"

namespace nlc::api {
namespace {

using Context = grpc::CallbackServerContext;

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(Message(status))};
}

grpc::ServerUnaryReactor* Reply(Context& context, const absl::Status& status) {
  grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
  reactor->Finish(ToGrpc(status));
  return reactor;
}

// Sends a watch's messages one at a time. It deletes itself when the call is over.
template <typename Watch>
class WatchCall final : public grpc::ServerWriteReactor<typename Watch::Response>,
                        public Subscriber {
 public:
  WatchCall(Feed& feed, Duration longest_lag) : feed_(feed), longest_lag_(longest_lag) {}

  absl::Status Begin(Watch watch, const Caller& caller) {
    {
      const MutexLock lock(mutex_);
      watch_ = std::move(watch);
    }
    return feed_.Subscribe(*this, caller);
  }

  void Offer(const Batch& batch) override {
    const MutexLock lock(mutex_);
    if (!watch_) return;
    if (After(watch_->behind_since(), longest_lag_) < MonotonicNow()) {
      Stop(absl::ResourceExhaustedError(
          fmt::format("this watch fell more than {} behind; read faster, and watch again",
                      FormatDuration(longest_lag_))));
    } else {
      watch_->Offer(batch);
    }
    Advance();
  }

  void End(const absl::Status& status) override {
    const MutexLock lock(mutex_);
    Stop(status);
    Advance();
  }

 private:
  void OnWriteDone(bool ok) override {
    const MutexLock lock(mutex_);
    writing_.reset();
    if (!ok) Stop(absl::CancelledError());
    Advance();
  }

  void OnCancel() override { End(absl::CancelledError()); }

  void OnDone() override {
    feed_.Unsubscribe(*this);
    delete this;
  }

  // The backlog goes at once, though the status has to follow the write that is under way.
  void Stop(const absl::Status& status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    watch_.reset();
    ending_.Update(status);
  }

  void Advance() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (writing_) return;
    if (watch_) {
      auto next = watch_->Next();
      if (next.ok()) {
        writing_ = *std::move(next);
        if (writing_) this->StartWrite(&*writing_);
        return;
      }
      Stop(next.status());
    }
    if (!std::exchange(finished_, true)) this->Finish(ToGrpc(ending_));
  }

  Feed& feed_;
  const Duration longest_lag_;
  Mutex mutex_;
  std::optional<Watch> watch_ ABSL_GUARDED_BY(mutex_);  // empty once the call is ending
  std::optional<typename Watch::Response> writing_ ABSL_GUARDED_BY(mutex_);
  absl::Status ending_ ABSL_GUARDED_BY(mutex_);
  bool finished_ ABSL_GUARDED_BY(mutex_) = false;
};

// Ends with the relay's answer, or without it if the call is cancelled first.
class HeartbeatCall final : public grpc::ServerUnaryReactor {
 public:
  static HeartbeatCall* Begin(HeartbeatRelay& relay, kube::NodeRef node) {
    auto call = std::make_shared<HeartbeatCall>();
    call->self_ = call;
    relay.Relay(std::move(node), [weak = std::weak_ptr(call)](const absl::Status& status) {
      if (const auto alive = weak.lock()) alive->End(status);
    });
    return call.get();
  }

 private:
  void OnCancel() override { End(absl::CancelledError()); }
  void OnDone() override { const auto last = std::move(self_); }

  // The relay answers on the event loop, which must not encrypt and send replies. An alarm that is
  // already due moves that to one of gRPC's threads.
  void End(const absl::Status& status) {
    const MutexLock lock(mutex_);
    if (outcome_) return;
    outcome_ = status;
    alarm_.Set(gpr_time_0(GPR_CLOCK_MONOTONIC), [this](bool /*fired*/) { Finish(Outcome()); });
  }

  grpc::Status Outcome() {
    const MutexLock lock(mutex_);
    return ToGrpc(outcome_.value_or(absl::CancelledError()));
  }

  std::shared_ptr<HeartbeatCall> self_;
  Mutex mutex_;
  std::optional<absl::Status> outcome_ ABSL_GUARDED_BY(mutex_);
  grpc::Alarm alarm_;
};

class NodeLifecycleService final : public v1::NodeLifecycle::CallbackService {
 public:
  explicit NodeLifecycleService(const ServiceParts& parts) : parts_(parts) {}

  grpc::ServerUnaryReactor* GetNode(Context* context, const v1::GetNodeRequest* request,
                                    v1::Node* response) override {
    return Reply(*context, Answer(*context, *request, *response));
  }

  grpc::ServerUnaryReactor* ListNodes(Context* context, const v1::ListNodesRequest* request,
                                      v1::ListNodesResponse* response) override {
    return Reply(*context, Answer(*context, *request, *response));
  }

  grpc::ServerUnaryReactor* ListZones(Context* context, const v1::ListZonesRequest* request,
                                      v1::ListZonesResponse* response) override {
    return Reply(*context, Answer(*context, *request, *response));
  }

  grpc::ServerUnaryReactor* ListBoundPods(Context* context, const v1::ListBoundPodsRequest* request,
                                          v1::ListBoundPodsResponse* response) override {
    return Reply(*context, Answer(*context, *request, *response));
  }

  grpc::ServerWriteReactor<v1::WatchNodesResponse>* WatchNodes(
      Context* context, const v1::WatchNodesRequest* request) override {
    return Stream<NodesWatch>(*context, *request);
  }

  grpc::ServerWriteReactor<v1::WatchBoundPodsResponse>* WatchBoundPods(
      Context* context, const v1::WatchBoundPodsRequest* request) override {
    return Stream<PodsWatch>(*context, *request);
  }

  grpc::ServerUnaryReactor* Heartbeat(Context* context, const v1::HeartbeatRequest* request,
                                      v1::HeartbeatResponse* response) override {
    absl::StatusOr<AcceptedHeartbeat> heartbeat = Accept(*context, *request);
    if (!heartbeat.ok()) return Reply(*context, heartbeat.status());
    *response = std::move(heartbeat->response);
    return HeartbeatCall::Begin(*parts_.relay, std::move(heartbeat->node));
  }

 private:
  absl::StatusOr<Caller> Identify(const Context& context) const {
    if (!parts_.mutual_tls) return Caller();
    const std::vector<grpc::string_ref> pem =
        context.auth_context()->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME);
    if (pem.empty()) return absl::UnauthenticatedError("a client certificate is required");
    NLC_ASSIGN_OR_RETURN(const Subject subject, ReadSubject({pem[0].data(), pem[0].size()}));
    return Caller::Of(subject);
  }

  template <typename Request, typename Response>
  absl::Status Answer(const Context& context, const Request& request, Response& response) const {
    NLC_ASSIGN_OR_RETURN(const Caller caller, Identify(context));
    NLC_ASSIGN_OR_RETURN(response, Queries(parts_.board, caller).Answer(request));
    return absl::OkStatus();
  }

  template <typename Watch, typename Request>
  WatchCall<Watch>* Stream(const Context& context, const Request& request) const {
    auto* call = new WatchCall<Watch>(parts_.feed, parts_.longest_lag);
    const auto begin = [&]() -> absl::Status {
      NLC_ASSIGN_OR_RETURN(const Caller caller, Identify(context));
      NLC_ASSIGN_OR_RETURN(auto subject, Queries(parts_.board, caller).Accept(request));
      return call->Begin(Watch(caller, std::move(subject)), caller);
    };
    if (const absl::Status status = begin(); !status.ok()) call->End(status);
    return call;
  }

  absl::StatusOr<AcceptedHeartbeat> Accept(const Context& context,
                                           const v1::HeartbeatRequest& request) const {
    if (parts_.relay == nullptr) {
      return absl::FailedPreconditionError("this replica runs without --enable-heartbeat");
    }
    NLC_ASSIGN_OR_RETURN(const Caller caller, Identify(context));
    return Queries(parts_.board, caller).Accept(request);
  }

  const ServiceParts parts_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(const ServiceParts& parts) {
  // Links in the health service's descriptor, for reflection.
  google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();
  return std::make_unique<NodeLifecycleService>(parts);
}

}  // namespace nlc::api
