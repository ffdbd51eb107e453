#include "election/election.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/log.h"

namespace nlc::election {
namespace {

constexpr Duration kLongestResignation = 3s;

}  // namespace

Election::Election(Scheduler& scheduler, kube::Client& client, kube::WriteGate& gate,
                   ElectionSettings settings, std::string identity, informer::Pace pace,
                   std::function<void(bool)> on_change, std::function<void()> on_went_back)
    : scheduler_(scheduler),
      client_(client),
      gate_(gate),
      settings_(std::move(settings)),
      identity_(std::move(identity)),
      on_change_(std::move(on_change)),
      on_went_back_(std::move(on_went_back)),
      next_step_(scheduler, [this] { record_is_current_ && !read_again_ ? Claim() : Read(); }),
      lapse_(scheduler,
             [this] { SetLeading(false, "no renewal succeeded within the renew deadline"); }),
      resigned_(scheduler,
                [this] {
                  call_.reset();
                  next_step_.Disarm();
                  on_resigned_();
                }),
      watch_(scheduler, client,
             {kube::kLeases, settings_.name_space, "metadata.name=" + settings_.name}, pace,
             [this](const kube::Change<kube::Lease>& change) { OnWatched(change); }) {
  next_step_.ArmIn(0s);
}

void Election::Resign(std::function<void()> done) {
  on_resigned_ = std::move(done);
  SetLeading(false, "shutting down");
  call_.reset();
  next_step_.Disarm();
  // A write that claimed the Lease may have been applied though its response was lost, so read the
  // Lease before releasing it.
  resigned_.ArmIn(ever_claimed_ ? kLongestResignation : 0s);
  if (ever_claimed_) Read();
}

void Election::Read() {
  read_again_ = false;
  record_is_current_ = false;
  Send(kube::Verb::kGet);
}

void Election::OnRead(const kube::Response& response) {
  if (absl::IsNotFound(response.status)) {
    // Whoever held a deleted Lease still believes that it leads, and may have renewed it just now.
    if (record_.exists()) record_changed_ = scheduler_.Now();
    record_.MarkDeleted();
    return Decide();
  }
  if (!response.status.ok()) return OnFailure(response);
  absl::StatusOr<ElectionRecord> record = ElectionRecord::Parse(response.body);
  if (!record.ok()) return OnFailure({.status = record.status(), .sent = response.sent});
  if (kube::CompareVersions(record->version(), record_.version()) < 0) on_went_back_();
  if (!record->SameSpec(record_)) record_changed_ = scheduler_.Now();
  if (record->holder() != record_.holder() && !record->holder().empty()) {
    log::Info("Saw a leader", {{"leader", record->holder()}});
  }
  record_ = *std::move(record);
  Decide();
}

void Election::Decide() {
  // After our leadership lapsed, another replica may have taken the Lease before it was deleted.
  const bool ours =
      record_.holder() == identity_ && (record_.exists() || gate_.Leads(scheduler_.Now()));
  if (on_resigned_ && ours && record_.exists())
    return Send(kube::Verb::kUpdate, record_.Released(scheduler_.WallNow()));
  if (on_resigned_) return resigned_.ArmIn(0s);
  if (!ours) SetLeading(false, "the Lease no longer names this replica");
  const Instant expiry = After(record_changed_, record_.duration());
  if (ours || record_.holder().empty() || scheduler_.Now() >= expiry) return Claim();
  failures_ = 0;
  const Duration poll = read_again_ ? 0s : scheduler_.Jitter(settings_.retry_period, 1.2);
  next_step_.ArmAt(std::min(After(scheduler_.Now(), poll), expiry));
}

void Election::Claim() {
  ever_claimed_ = true;
  Send(record_.exists() ? kube::Verb::kUpdate : kube::Verb::kCreate,
       record_.ClaimedBy(identity_, settings_, scheduler_.WallNow()));
}

void Election::OnClaimed(const kube::Response& response) {
  if (!response.status.ok()) return OnFailure(response);
  if (on_resigned_) return resigned_.ArmIn(0s);
  absl::StatusOr<ElectionRecord> record = ElectionRecord::Parse(response.body);
  if (!record.ok()) return OnFailure({.status = record.status(), .sent = response.sent});
  record_ = *std::move(record);
  record_changed_ = scheduler_.Now();
  record_is_current_ = true;
  failures_ = 0;
  next_step_.ArmAt(read_again_ ? scheduler_.Now() : After(response.sent, settings_.retry_period));

  // Others start to count our term no earlier than this request was sent.
  const Instant lapse = After(response.sent, settings_.renew_deadline);
  if (lapse <= scheduler_.Now()) return;
  if (!gate_.Leads(scheduler_.Now()))
    SetLeading(false, "the renewal came after the renew deadline");
  gate_.LeadUntil(lapse);
  lapse_.ArmAt(lapse);
  SetLeading(true, "acquired the Lease");
}

void Election::OnFailure(const kube::Response& response) {
  record_is_current_ = false;
  // A 409 or 404 means that someone else changed the Lease first. Read it again at once.
  const bool raced = absl::IsAborted(response.status) || absl::IsNotFound(response.status);
  ++failures_;
  if (raced && failures_ == 1) return next_step_.ArmIn(0s);
  if (std::has_single_bit(static_cast<unsigned>(failures_))) {
    log::Warning("An election request failed",
                 {{"error", response.status}, {"failures", failures_}});
  }
  // Sooner than usual, as a leader has only until its renew deadline.
  next_step_.ArmAt(After(response.sent, scheduler_.Jitter(settings_.retry_period / 4, 1)));
}

void Election::OnWatched(const kube::Change<kube::Lease>& change) {
  if (on_resigned_ || (change.after != nullptr && change.after->holder == identity_)) return;
  read_again_ = true;
  if (call_ == nullptr) next_step_.ArmIn(0s);
}

void Election::SetLeading(bool leading, std::string_view why) {
  if (leading == leading_) return;
  leading_ = leading;
  if (!leading) {
    gate_.LeadUntil(kLongAgo);
    lapse_.Disarm();
  }
  log::Info(leading ? "Started leading" : "Stopped leading",
            {{"identity", identity_}, {"reason", why}});
  on_change_(leading);
}

void Election::Send(kube::Verb verb, std::string body) {
  // JSON, because an update must carry over fields that we know nothing about.
  kube::Request request{.verb = verb,
                        .resource = kube::kLeases,
                        .name_space = settings_.name_space,
                        .name = verb == kube::Verb::kCreate ? "" : settings_.name,
                        .accept = kube::kJson,
                        .body = std::move(body),
                        .timeout = std::max<Duration>(settings_.renew_deadline / 2, 1s),
                        .authority = kube::Authority::kAnyReplica,
                        .metered = false};
  call_ = client_.Send(std::move(request), [this, verb](const kube::Response& response) {
    call_.reset();
    verb == kube::Verb::kGet ? OnRead(response) : OnClaimed(response);
  });
}

}  // namespace nlc::election
