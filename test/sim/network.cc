#include "test/sim/network.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "test/sim/encoding.h"
#include "test/sim/process.h"

namespace nlc::sim {

struct Network::Transfer {
  // Whoever hears the end first takes the receiver.
  void End(const absl::Status& status) {
    if (receiver != nullptr) std::exchange(receiver, nullptr)->OnEnd(status);
  }

  Process& from;
  kube::Receiver* receiver;  // null once it has ended or been cancelled
  Request request;
  std::function<bool()> may_send;
  Instant connected;  // when its connection was opened
  Instant last_delivery = kLongAgo;
  bool admitted = false;  // by a webhook that delayed it
  bool has_head = false;
  bool lost = false;  // a piece went missing, so nothing after it arrives

  // Watches.
  uint64_t version = 0;
  Instant ends = kNever;
  bool closed = false;
};

class Network::Handle final : public kube::Exchange {
 public:
  Handle(Network& network, TransferRef transfer, Duration timeout)
      : transfer_(std::move(transfer)),
        timeout_(transfer_->from, [&network, kept = transfer_] { network.TimeOut(*kept); }) {
    timeout_.ArmIn(timeout);
  }
  ~Handle() override { transfer_->receiver = nullptr; }

 private:
  TransferRef transfer_;
  Timer timeout_;
};

Network::Network(World& world, Store& store, ApiServer& server, const Faults& faults,
                 Duration longest_latency)
    : world_(world), server_(server), faults_(faults), longest_latency_(longest_latency) {
  store.AddListener([this](const Change& change, const Author&) {
    for (const TransferRef& watch : watches_) {
      if (watch->request.kind == change.subject().kind) Pump(watch);
    }
  });
}

std::unique_ptr<kube::Exchange> Network::Start(Process& from, kube::HttpRequest http,
                                               kube::Receiver& receiver) {
  Request request = ParseRequest(http);
  Instant& connected = from.connected(request);
  if (http.fresh_connection || connected == kNever) connected = world_.now();
  const auto transfer = std::make_shared<Transfer>(
      Transfer{from, &receiver, std::move(request), std::move(http.may_send), connected});
  transfer->request.replica = from.identity();
  transfer->request.policy = from.policy();
  transfer->request.serial = ++requests_begun_;
  transfer->request.began = world_.now();
  if (on_start_) on_start_(transfer->request);
  const bool slow =
      faults_.Active(Fault::kServerSlow, from.name()) && RandomFor(*transfer).Percent(30);
  world_.In(slow ? Latency(*transfer) : 0s,
            [this, transfer] { transfer->from.Post([this, transfer] { Send(transfer); }); });
  return std::make_unique<Handle>(*this, transfer, http.timeout);
}

void Network::Send(const TransferRef& transfer) {
  if (transfer->receiver == nullptr) return;
  if (transfer->may_send && !transfer->may_send())
    return transfer->End(absl::FailedPreconditionError("stopped before it was sent"));
  transfer->request.sent = world_.now();
  if (wiretap_ != nullptr) wiretap_->OnSent(transfer->request);
  // From here on, the server carries it out even if its sender has given up or died.
  if (!IsCutOff(*transfer)) world_.In(Latency(*transfer), [this, transfer] { Arrive(transfer); });
}

void Network::Arrive(const TransferRef& transfer) {
  Request& request = transfer->request;
  if (faults_.ServerIsDown()) return Reset(transfer, "connection refused");
  if (CallWebhook(transfer)) return;
  if (std::optional<Answer> refusal = Obstruct(*transfer))
    return Reply(transfer, *std::move(refusal), /*last=*/true);
  if (request.verb == kube::Verb::kWatch) return OpenWatch(transfer);
  if (faults_.Active(Fault::kStoreFrozen)) return frozen_.push_back(transfer);
  if (const Injection* lag = faults_.Find(Fault::kWatchesLag, transfer->from.name()))
    request.cache_time = world_.now() - lag->amount;
  Answer answer = server_.Serve(request);
  if (faults_.Active(Fault::kScatteredErrors, transfer->from.name()) &&
      RandomFor(*transfer).Percent(10))
    return Reset(transfer, "connection reset");
  Reply(transfer, std::move(answer), /*last=*/true);
}

// True if a webhook has taken charge of the request.
bool Network::CallWebhook(const TransferRef& transfer) {
  const Request& request = transfer->request;
  const Injection* webhook = faults_.WebhookFor(request.name);
  if (webhook == nullptr || !kube::IsWrite(request.verb) || transfer->admitted) return false;
  if (webhook->fault == Fault::kWebhookDenies) {
    const std::string denial = "the webhook denied it: no uid, and no disruption budget";
    Reply(transfer, Refusal(request, webhook->code, denial), /*last=*/true);
    return true;
  }
  world_.In(webhook->amount, [this, transfer, fails = webhook->fault == Fault::kWebhookHangs] {
    transfer->admitted = true;
    if (fails) {
      Reply(transfer,
            Refusal(transfer->request, 500, "failed calling webhook", {"InternalError", ""}),
            /*last=*/true);
    } else if (transfer->receiver != nullptr) {
      Arrive(transfer);
    }
  });
  return true;
}

std::optional<Answer> Network::Obstruct(const Transfer& transfer) {
  const Request& request = transfer.request;
  const auto strikes = [&](Fault fault, int percent) {
    return faults_.Active(fault, transfer.from.name()) && RandomFor(transfer).Percent(percent);
  };
  if (const int code = filter_ ? filter_(request) : 0) return Refusal(request, code, "refused");
  if (strikes(Fault::kCredentialsExpired, 100)) return Refusal(request, 401, "Unauthorized");
  if (strikes(Fault::kLoadShedding, 70)) return Refusal(request, 429, "too many requests");
  if (strikes(Fault::kScatteredErrors, 10)) return Refusal(request, 500, "leader changed");
  if (kube::IsWrite(request.verb) && strikes(Fault::kStoreReadOnly, 100))
    return Refusal(request, 500, "database space exceeded");
  return std::nullopt;
}

// Like the real server, it accepts a version that the store has yet to reach, and stays quiet.
void Network::OpenWatch(const TransferRef& transfer) {
  const Strings& query = transfer->request.query;
  transfer->version = std::stoull(query.at("resourceVersion"));
  transfer->ends = world_.now() + std::chrono::seconds(std::stoi(query.at("timeoutSeconds")));
  std::erase_if(watches_, [](const TransferRef& watch) {
    return watch->closed || watch->receiver == nullptr;
  });
  watches_.push_back(transfer);
  Reply(transfer, {}, /*last=*/false);
  Pump(transfer);
  world_.At(transfer->ends, [this, transfer] { Pump(transfer); });
}

void Network::Pump(const TransferRef& watch) {
  if (watch->closed || watch->receiver == nullptr) return;
  const Kind kind = watch->request.kind;
  const auto active = [&](Fault fault) { return faults_.Active(fault, watch->from.name()); };
  if (faults_.ServerIsDown()) {
    watch->closed = true;
    return Reset(watch, "connection reset");
  }
  if (active(Fault::kAllWatchesSilent) || active(Fault::kPartitioned) ||
      (kind == Kind::kNode && active(Fault::kNodeWatchSilent)) ||
      (kind == Kind::kLease && active(Fault::kLeaseWatchSilent)) ||
      (kind == Kind::kPod && active(Fault::kPodWatchSilent)))
    return;
  if (server_.HasExpired(watch->version) || active(Fault::kWatchesExpired)) {
    watch->closed = true;
    return Reply(watch, {.body = EncodeFrame("ERROR", EncodeStatus(410, "too old"))}, true);
  }
  const Injection* lag = faults_.Find(Fault::kWatchesLag, watch->from.name());
  Answer answer;
  const Instant seen_until = world_.now() - (lag != nullptr ? lag->amount : 0s);
  if (!active(Fault::kWatchesStuck)) answer = server_.Watch(kind, watch->version, seen_until);
  watch->closed = world_.now() >= watch->ends;
  if (watch->closed)
    answer.body += EncodeFrame("BOOKMARK", EncodeObject({Kind::kControl, "", "", watch->version}));
  if (!answer.body.empty()) Reply(watch, std::move(answer), watch->closed);
}

void Network::OnFaultsChanged() {
  for (const TransferRef& watch : watches_) Pump(watch);
  if (faults_.Active(Fault::kStoreFrozen)) return;
  for (const TransferRef& transfer : std::exchange(frozen_, {})) {
    if (transfer->receiver != nullptr || RandomFor(*transfer).Percent(50)) Arrive(transfer);
  }
}

void Network::BreakOpenConnections(std::string_view replica) {
  broken_at_[std::string(replica)] = world_.now();
}

void Network::Reply(const TransferRef& transfer, Answer answer, bool last) {
  const kube::HttpHead head{
      .code = answer.code,
      .content_type = std::string(answer.is_json ? kube::kJson : kube::kProtobuf),
      .retry_after = answer.code == 429 ? std::optional<Duration>(1s) : std::nullopt,
      .date = std::chrono::floor<std::chrono::seconds>(world_.wall())};
  Deliver(transfer, [this, transfer, head, last, piece = std::move(answer)] {
    if (wiretap_ != nullptr) wiretap_->OnAnswered(transfer->request, piece);
    if (!std::exchange(transfer->has_head, true)) transfer->receiver->OnHead(head);
    // A network cuts bytes where it likes.
    const std::string_view body = piece.body;
    Random& random = RandomFor(*transfer);
    const size_t cut = random.Percent(10) ? random.Next() % (body.size() + 1) : 0;
    for (const std::string_view data : {body.substr(0, cut), body.substr(cut)}) {
      if (transfer->receiver != nullptr && !data.empty()) transfer->receiver->OnData(data);
    }
    if (last) transfer->End(absl::OkStatus());
  });
}

void Network::Reset(const TransferRef& transfer, std::string_view why) {
  Deliver(transfer, [transfer, why] { transfer->End(absl::UnavailableError(ToAbsl(why))); });
}

void Network::Deliver(const TransferRef& transfer, std::function<void()> hand_over) {
  transfer->lost |= IsCutOff(*transfer);
  if (transfer->lost) return;
  transfer->last_delivery = std::max(transfer->last_delivery, world_.now() + Latency(*transfer));
  world_.At(transfer->last_delivery, [transfer, task = std::move(hand_over)]() mutable {
    transfer->from.Post([transfer, posted = std::move(task)] {
      if (transfer->receiver != nullptr) posted();
    });
  });
}

// Like the real transport, it gives up the connection on which a request timed out.
void Network::TimeOut(Transfer& transfer) {
  Instant& connected = transfer.from.connected(transfer.request);
  if (connected == transfer.connected) connected = kNever;
  if (wiretap_ != nullptr) wiretap_->OnAnswered(transfer.request, {.code = 0});
  transfer.End(absl::DeadlineExceededError("timed out"));
}

bool Network::IsCutOff(const Transfer& transfer) const {
  const std::string& name = transfer.from.name();
  return faults_.Active(Fault::kPartitioned, name) ||
         std::ranges::any_of(broken_at_, [&](const auto& entry) {
           return (entry.first.empty() || entry.first == name) && transfer.connected < entry.second;
         });
}

// The timeline draws its own numbers, so that a change to what it records changes no transcript.
Random& Network::RandomFor(const Transfer& transfer) {
  return transfer.request.kind == Kind::kTimeline ? timeline_random_ : world_.random();
}

Duration Network::Latency(const Transfer& transfer) {
  const Injection* slow = faults_.Find(Fault::kServerSlow, transfer.from.name());
  const Injection* link = faults_.Find(Fault::kLongLink, transfer.from.name());
  return (link != nullptr ? link->amount : 0s) +
         RandomFor(transfer).Between(1ms, slow != nullptr ? slow->amount : longest_latency_);
}

}  // namespace nlc::sim
