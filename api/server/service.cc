#include "api/server/service.h"

#include <grpc/grpc_security_constants.h>
#include <grpcpp/alarm.h>

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "api/answers/access.h"
#include "api/answers/queries.h"
#include "api/server/credentials.h"
#include "api/server/watches.h"
#include "base/mutex.h"
#include "base/shedding.h"
#include "base/status.h"
#include "grpc/health/v1/health.pb.h"
#include "nodelifecycle/v1/service.grpc.pb.h"

namespace nlc::api {
namespace {

using grpc::ByteBuffer;
using Context = grpc::CallbackServerContext;

// The methods that read take and give bytes. gRPC would keep a response object until its client
// has read it, and that is several times the size of its encoding.
using Rpc = v1::NodeLifecycle;
using NodeMethods = Rpc::WithRawCallbackMethod_GetNode<Rpc::WithRawCallbackMethod_ListNodes<
    Rpc::WithRawCallbackMethod_ListZones<Rpc::WithRawCallbackMethod_ListBoundPods<
        Rpc::WithRawCallbackMethod_WatchNodes<Rpc::WithRawCallbackMethod_WatchBoundPods<
            Rpc::WithCallbackMethod_Heartbeat<Rpc::Service>>>>>>>;
using ServiceBase = Rpc::WithRawCallbackMethod_GetStatus<Rpc::WithRawCallbackMethod_ListWorkloads<
    Rpc::WithRawCallbackMethod_Forecast<Rpc::WithRawCallbackMethod_GetTimeline<
        Rpc::WithRawCallbackMethod_GetReport<NodeMethods>>>>>;

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(Message(status))};
}

template <typename Request>
absl::StatusOr<Request> Decode(ByteBuffer bytes) {
  Request request;
  if (grpc::SerializationTraits<Request>::Deserialize(&bytes, &request).ok()) return request;
  return InvalidArgument("the request is not a {}", request.GetTypeName());
}

template <typename Response>
absl::StatusOr<ByteBuffer> Encode(const Response& response) {
  ByteBuffer bytes;
  bool owned = false;
  if (grpc::SerializationTraits<Response>::Serialize(response, &bytes, &owned).ok()) return bytes;
  return absl::InternalError("cannot encode the response");
}

// Ends a call whose answer is ready. It deletes itself when the call is over.
class Reply final : public grpc::ServerUnaryReactor {
 public:
  Reply(Context& context, Backlog& backlog, const absl::Status& status, size_t bytes = 0)
      : charge_(backlog, bytes, [&context] { context.TryCancel(); }) {
    Finish(ToGrpc(status));
  }

 private:
  void OnDone() override { delete this; }

  Backlog::Charge charge_;
};

// Sends a watch's messages one at a time. It deletes itself when the call is over.
template <typename Watch>
class WatchCall final : public grpc::ServerWriteReactor<ByteBuffer>, public Subscriber {
 public:
  WatchCall(Context& context, Feed& feed, Backlog& backlog)
      : context_(context), feed_(feed), backlog_(backlog) {}

  absl::Status Begin(Watch watch, const Caller& caller) {
    {
      const MutexLock lock(mutex_);
      watch_ = std::move(watch);
    }
    return feed_.Subscribe(*this, caller);
  }

  void Offer(const Batch& batch) override {
    const MutexLock lock(mutex_);
    if (watch_) watch_->Offer(batch);
    Advance();
  }

  Instant Resume() override {
    const MutexLock lock(mutex_);
    Advance();
    return watch_ ? watch_->behind_since() : kNever;
  }

  void End(const absl::Status& status) override {
    const MutexLock lock(mutex_);
    Stop(status);
    Advance();
  }

 private:
  void OnWriteDone(bool ok) override {
    const MutexLock lock(mutex_);
    message_.Clear();
    sending_.reset();
    if (!ok) Stop(absl::CancelledError());
    Advance();
  }

  void OnCancel() override { End(absl::CancelledError()); }

  void OnDone() override {
    feed_.Unsubscribe(*this);
    delete this;
  }

  // Frees the watch's unsent changes now. The status is sent after the write in flight ends.
  void Stop(const absl::Status& status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    watch_.reset();
    ending_.Update(status);
  }

  void Advance() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (sending_) return;
    if (watch_) {
      // A watch's first message waits while the backlog is half full, which keeps the other half
      // for watches that are being read.
      if (has_written_ ? backlog_.full() : backlog_.crowded()) return;
      const absl::Status status = WriteNext();
      if (status.ok()) return;
      Stop(status);
    }
    ChargeFor(0);
    Finish(ToGrpc(ending_));
  }

  absl::Status WriteNext() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): Advance has checked
    NLC_ASSIGN_OR_RETURN(const auto response, watch_->Next());
    if (!response) return absl::OkStatus();
    NLC_ASSIGN_OR_RETURN(message_, Encode(*response));
    ChargeFor(message_.Length());
    has_written_ = true;
    StartWrite(&message_);
    return absl::OkStatus();
  }

  void ChargeFor(size_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    sending_.emplace(backlog_, bytes, [&context = context_] { context.TryCancel(); }, has_written_);
  }

  Context& context_;
  Feed& feed_;
  Backlog& backlog_;
  Mutex mutex_;
  std::optional<Watch> watch_ ABSL_GUARDED_BY(mutex_);  // empty once the call is ending
  ByteBuffer message_ ABSL_GUARDED_BY(mutex_);
  std::optional<Backlog::Charge> sending_ ABSL_GUARDED_BY(mutex_);  // a message, or the status
  bool has_written_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status ending_ ABSL_GUARDED_BY(mutex_);
};

// Ends with an answer from the event loop, or without it if the call is cancelled first.
class DeferredCall final : public grpc::ServerUnaryReactor {
 public:
  DeferredCall(Context& context, Backlog& backlog) : context_(context), backlog_(backlog) {}

  // The callback for the event loop, which calls it at most once, on any thread. `complete` then
  // fills in the response from the callback's argument, and returns the response's size.
  template <typename Complete>
  auto Then(const Complete& complete) {
    return [weak = std::weak_ptr(self_), complete]<typename Result>(Result&& result) {
      const auto kept = std::make_shared<std::decay_t<Result>>(std::forward<Result>(result));
      if (const auto call = weak.lock()) call->End([complete, kept] { return complete(*kept); });
    };
  }

 private:
  void OnCancel() override {
    End([] { return absl::CancelledError(); });
  }
  void OnDone() override {
    charge_.reset();
    const auto last = std::move(self_);
  }

  // The event loop must not encode, encrypt and send replies. An alarm that is already due moves
  // that to one of gRPC's threads.
  void End(std::function<absl::StatusOr<size_t>()> complete) {
    if (ending_.exchange(true)) return;
    alarm_.Set(gpr_time_0(GPR_CLOCK_MONOTONIC), [this, fill = std::move(complete)](bool /*fired*/) {
      const absl::StatusOr<size_t> bytes = fill();
      if (bytes.value_or(0) > 0)
        charge_.emplace(backlog_, *bytes, [&context = context_] { context.TryCancel(); });
      Finish(ToGrpc(bytes.status()));
    });
  }

  Context& context_;
  Backlog& backlog_;
  std::shared_ptr<DeferredCall> self_{this};  // until the call is over
  std::atomic<bool> ending_ = false;
  std::optional<Backlog::Charge> charge_;
  grpc::Alarm alarm_;
};

class NodeLifecycleService final : public ServiceBase {
 public:
  explicit NodeLifecycleService(const ServiceParts& parts) : parts_(parts) {}

// A template cannot name the method that it overrides.
#define NLC_UNARY_METHOD(Name)                                                \
  grpc::ServerUnaryReactor* Name(Context* context, const ByteBuffer* request, \
                                 ByteBuffer* response) override {             \
    return Unary<v1::Name##Request>(*context, *request, *response);           \
  }
  NLC_UNARY_METHOD(GetStatus)
  NLC_UNARY_METHOD(ListWorkloads)
  NLC_UNARY_METHOD(GetTimeline)
  NLC_UNARY_METHOD(GetReport)
  NLC_UNARY_METHOD(GetNode)
  NLC_UNARY_METHOD(ListNodes)
  NLC_UNARY_METHOD(ListZones)
  NLC_UNARY_METHOD(ListBoundPods)
#undef NLC_UNARY_METHOD

  grpc::ServerWriteReactor<ByteBuffer>* WatchNodes(Context* context,
                                                   const ByteBuffer* request) override {
    return Stream<NodesWatch, v1::WatchNodesRequest>(*context, *request);
  }

  grpc::ServerWriteReactor<ByteBuffer>* WatchBoundPods(Context* context,
                                                       const ByteBuffer* request) override {
    return Stream<PodsWatch, v1::WatchBoundPodsRequest>(*context, *request);
  }

  grpc::ServerUnaryReactor* Heartbeat(Context* context, const v1::HeartbeatRequest* request,
                                      v1::HeartbeatResponse* response) override {
    absl::StatusOr<AcceptedHeartbeat> heartbeat = Accept(*context, *request);
    if (!heartbeat.ok()) return new Reply(*context, parts_.backlog, heartbeat.status());
    *response = std::move(heartbeat->response);
    const auto complete = [](const absl::Status& status) -> absl::StatusOr<size_t> {
      NLC_RETURN_IF_ERROR(status);
      return 0;
    };
    auto* call = new DeferredCall(*context, parts_.backlog);
    parts_.relay->Relay(std::move(heartbeat->node), call->Then(complete));
    return call;
  }

  grpc::ServerUnaryReactor* Forecast(Context* context, const ByteBuffer* request,
                                     ByteBuffer* response) override {
    absl::StatusOr<AcceptedForecast> accepted = AcceptForecast(*context, *request);
    if (!accepted.ok()) return new Reply(*context, parts_.backlog, accepted.status());
    const auto asked = std::make_shared<const AcceptedForecast>(*std::move(accepted));
    const auto complete =
        [=](const absl::StatusOr<model::Future>& future) -> absl::StatusOr<size_t> {
      NLC_RETURN_IF_ERROR(future.status());
      NLC_ASSIGN_OR_RETURN(*response, Encode(PresentForecast(*asked, *future)));
      return response->Length();
    };
    auto* call = new DeferredCall(*context, parts_.backlog);
    parts_.forecaster->Forecast(asked->question, call->Then(complete));
    return call;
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

  template <typename Request>
  Reply* Unary(Context& context, const ByteBuffer& bytes, ByteBuffer& response) const {
    const auto answer = [&]() -> absl::Status {
      NLC_ASSIGN_OR_RETURN(const Caller caller, Identify(context));
      NLC_ASSIGN_OR_RETURN(const Request request, Decode<Request>(bytes));
      if (parts_.backlog.full()) {
        NoteShed(ShedReason::kGrpcBacklog);
        return absl::ResourceExhaustedError(
            "this replica holds too many answers that other clients have not read; try again");
      }
      NLC_ASSIGN_OR_RETURN(const auto message, Queries(parts_.board, caller).Answer(request));
      NLC_ASSIGN_OR_RETURN(response, Encode(message));
      return absl::OkStatus();
    };
    const absl::Status status = answer();
    return new Reply(context, parts_.backlog, status, response.Length());
  }

  template <typename Watch, typename Request>
  WatchCall<Watch>* Stream(Context& context, const ByteBuffer& bytes) const {
    auto* call = new WatchCall<Watch>(context, parts_.feed, parts_.backlog);
    const auto begin = [&]() -> absl::Status {
      NLC_ASSIGN_OR_RETURN(const Caller caller, Identify(context));
      NLC_ASSIGN_OR_RETURN(const Request request, Decode<Request>(bytes));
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

  absl::StatusOr<AcceptedForecast> AcceptForecast(const Context& context,
                                                  const ByteBuffer& bytes) const {
    NLC_ASSIGN_OR_RETURN(const Caller caller, Identify(context));
    NLC_ASSIGN_OR_RETURN(const auto request, Decode<v1::ForecastRequest>(bytes));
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
