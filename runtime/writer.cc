#include "runtime/writer.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/status.h"

namespace nlc::runtime {
namespace {

// How many requests each lane may have in flight. In a zone outage the API server is the
// bottleneck, and each pod write in flight lengthens its answer to a verdict. So the pod lanes
// narrow for as long as verdicts keep coming.
constexpr EnumArray<Lane, int, kLaneCount> kLaneWidth = {{4, 32, 8, 12, 8, 1}};
constexpr EnumArray<Lane, int, kLaneCount> kLaneWidthAmidVerdicts = {{4, 32, 8, 2, 2, 1}};
constexpr Duration kVerdictLull = 250ms;
// Requests that hang give up their places in a lane, up to this many.
constexpr int kMostHangingInALane = 64;
// The API server's own limit is a minute, and webhooks may use much of it.
constexpr Duration kWriteTimeout = 65s;

struct Wording {
  std::string_view done;
  std::string_view rehearsed;
  std::string_view failed;
};

Wording WordingOf(const Action& action) {
  if (action.overrides_budget)
    return {"Deleted a pod against its disruption budget", "", "Could not evict a pod"};
  switch (action.kind) {
    using enum Action::Kind;
    case kMarkUnknown:
      return {"Marked a node Unknown", "Would mark a node Unknown", "Could not mark a node"};
    case kEditNode:
      return {"Updated a node", "Would update a node", "Could not update a node"};
    case kMarkPod:
      return {"Marked a pod unready", "Would mark a pod unready", "Could not mark a pod"};
    case kRepairPod:
      return {"Made a pod ready again", "Would make a pod ready again", "Could not repair a pod"};
    case kTargetPod:
      return {"", "Would evict a pod", "Could not mark a pod for deletion"};
    case kDeletePod:
    case kEvictPod:
      return {"Evicted a pod", "Would evict a pod", "Could not evict a pod"};
    case kEditControl:
      return {"Wrote the control ConfigMap", "", "Could not write the control ConfigMap"};
    case kReadLease:
    case kReadNode:
    case kReadPod:
    case kTrialWrite:
      break;
  }
  return {"", "", "A check with the API server failed"};
}

bool AnswersWithItsObject(Action::Kind kind) {
  using enum Action::Kind;
  return kind != kDeletePod && kind != kEvictPod && kind != kTrialWrite;
}

}  // namespace

Writer::Writer(Scheduler& scheduler, kube::Client& client, const kube::WriteGate& gate,
               Caches& caches, Options options, std::function<void()> on_pass)
    : scheduler_(scheduler),
      client_(client),
      gate_(gate),
      caches_(caches),
      options_(std::move(options)),
      on_pass_(std::move(on_pass)),
      controller_(options_.settings, options_.awaits_policy, {scheduler.Now(), client.WallNow()}),
      events_(scheduler, client, stats_, [this] { pass_.ArmBy(scheduler_.Now()); }),
      pass_(scheduler, [this] { Pass(); }) {
  throttled_until_.fill(kLongAgo);
  client_.set_observer([this](const kube::Request& request, const kube::Response& response) {
    Observe(request, response);
  });
  pass_.ArmIn(0s);
}

Controller& Writer::controller() {
  controller_.SetTime({scheduler_.Now(), client_.WallNow()});
  return controller_;
}

Controller& Writer::Inform() {
  pass_.ArmBy(scheduler_.Now());
  return controller();
}

void Writer::SetLeading(bool leading) {
  FlushJournal();
  Inform().SetLeading(leading);
  if (leading) return;
  events_.DropAll();
  CancelWrites("leadership ended", [](const Action&) { return true; });
}

void Writer::CancelWrites(std::string_view why, absl::FunctionRef<bool(const Action&)> which) {
  for (auto it = flights_.begin(); it != flights_.end();) {
    const auto flight = it++;
    if (!flight->action.is_read() && which(flight->action))
      Land(flight, {.result = Outcome::Result::kUncertain, .error = std::string(why)});
  }
}

// A request hangs if a read that was answered after it began took a fraction of its time so far.
void Writer::ReviewSlowRequests() {
  const Instant now = scheduler_.Now();
  const Duration patience = std::max(kHangsAfter, 4 * last_read_.took);
  CancelWrites("it took so long that it is no longer wanted", [&](const Action& action) {
    return now - action.began >= kHangsAfter && !controller_.StillWants(action);
  });
  for (Flight& flight : flights_) {
    const Lane lane = flight.action.lane;
    if (flight.hangs || lane == Lane::kProbes || hanging_[lane] >= kMostHangingInALane) continue;
    if (now < After(flight.action.began, patience)) break;
    if (last_read_.sent <= flight.action.began) {
      if (now >= After(read_asked_at_, kHangsAfter)) {
        read_asked_at_ = now;
        controller_.ProbeSoon();
      }
      break;
    }
    flight.hangs = true;
    --in_flight_[lane];
    ++hanging_[lane];
  }
}

void Writer::Record(Event event) { events_.Add(Located(std::move(event), options_.home)); }

void Writer::Pass() {
  const Instant began = scheduler_.Now();
  caches_.Reload(controller().TakeReloads());
  ReviewSlowRequests();
  bool all_served = Serve(Lane::kProbes);
  // In dry-run every replica goes through the motions, and the gate stops the writes.
  if (options_.settings.dry_run || gate_.Leads(began)) {
    for (const Lane lane :
         {Lane::kVerdicts, Lane::kNodes, Lane::kPodReadiness, Lane::kEvictions, Lane::kControl}) {
      all_served &= Serve(lane);
    }
  }
  pass_.ArmBy(controller_.NextWake());
  if (!flights_.empty()) pass_.ArmBy(After(began, kHangsAfter / 4));
  FlushJournal();
  if (events_.wants_to_send() && all_served && MaySend(Lane::kControl)) events_.SendNext();
  stats_.pass.Observe(scheduler_.Now() - began);
  on_pass_();
}

// True if the lane has nothing more to send.
bool Writer::Serve(Lane lane) {
  while (HasRoom(lane) && MaySend(lane)) {
    std::optional<Action> action = controller_.NextAction(lane);
    if (!action) return true;
    Send(*std::move(action));
  }
  return false;
}

// If not, there is another pass when it may have.
bool Writer::HasRoom(Lane lane) {
  if (in_flight_[lane] < kLaneWidthAmidVerdicts[lane]) return true;
  if (in_flight_[lane] >= kLaneWidth[lane] || in_flight_[Lane::kVerdicts] > 0) return false;
  if (scheduler_.Now() >= verdicts_quiet_from_) return true;
  pass_.ArmBy(verdicts_quiet_from_);
  return false;
}

// If not, there is another pass when it may.
bool Writer::MaySend(Lane lane) {
  if (lane == Lane::kProbes) return true;  // they keep a pace of their own
  Instant from = lane <= Lane::kNodes ? client_.BudgetReadyAt() : client_.SpareBudgetReadyAt();
  for (size_t urgent = 0; urgent <= static_cast<size_t>(lane); ++urgent)
    from = std::max(from, throttled_until_[urgent]);
  if (from <= scheduler_.Now()) return true;
  pass_.ArmBy(from);
  return false;
}

void Writer::Send(Action action) {
  const Duration grace = options_.settings.grace_period;
  const bool probe = action.lane == Lane::kProbes;
  kube::Request request = RequestFor(action, options_.home, client_.WallNow().latest);
  request.timeout = action.is_read() ? std::clamp<Duration>(grace / 2, 3s, 15s) : kWriteTimeout;
  if (probe) request.timeout = grace / 4;
  // A write that is stuck here for as long as an outage takes has to be decided again.
  request.send_by = std::min(action.send_by, After(action.began, grace / 4));
  request.metered = !probe;
  request.fresh_connection = action.fresh_connection;

  ++in_flight_[action.lane];
  ++stats_.requests_in_flight;
  const auto flight = flights_.insert(flights_.end(), {.action = std::move(action)});
  flight->call = client_.Send(std::move(request), [this, flight](const kube::Response& response) {
    OnResponse(flight, response);
  });
}

void Writer::OnResponse(Flights::iterator flight, const kube::Response& response) {
  const Action& action = flight->action;
  const Instant now = scheduler_.Now();
  Outcome outcome = OutcomeOf(action, response);
  outcome.retry_after = response.retry_after.value_or(0s);
  outcome.jitter = 1 / ToSeconds(scheduler_.Jitter(1s, 0.5));
  if (outcome.result == Outcome::Result::kRejected && absl::IsResourceExhausted(response.status) &&
      action.lane != Lane::kProbes) {
    throttled_until_[action.lane] =
        After(now, std::min(outcome.retry_after, options_.settings.grace_period));
  }
  if (outcome.result == Outcome::Result::kDone && !action.is_read() &&
      action.lane <= Lane::kNodes && action.node != nullptr) {
    stats_.node_update.Observe(now - action.began);
  }
  const bool read_timed_out = action.is_read() && absl::IsDeadlineExceeded(response.status);
  Land(flight, outcome);
  // Writes have a long timeout, so it takes a read to show that their connection is dead.
  if (read_timed_out) {
    CancelWrites("its connection does not answer",
                 [&](const Action& write) { return now - write.began >= kHangsAfter; });
  }
}

Outcome Writer::OutcomeOf(const Action& action, const kube::Response& response) {
  using enum Outcome::Result;
  absl::Status status = response.status;
  if (status.ok() && AnswersWithItsObject(action.kind))
    status = caches_.Absorb(action, response.body);
  const std::string error(Message(status));
  switch (response.refusal) {
    case kube::Refusal::kNoSuchObject:
      if (action.is_read()) break;
      [[fallthrough]];
    case kube::Refusal::kNamesake:
      return {kConflict, error};
    case kube::Refusal::kDisruptionBudget:
      return {kBudgetRefused, error};
    case kube::Refusal::kAdmissionFailed:
      return {kRejected, error};
    case kube::Refusal::kNamespaceTerminating:
      return {.result = kRejected, .error = error, .routine = true};
    default:
      break;
  }
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return {kDone};
    case absl::StatusCode::kNotFound:
      if (!action.is_read()) return {kRejected, error};  // a webhook's word
      caches_.AbsorbAbsence(action);
      return {action.kind == Action::Kind::kReadLease ? kDone : kGone, error};
    case absl::StatusCode::kAborted:
      return {kConflict, error};
    case absl::StatusCode::kFailedPrecondition:
      return {options_.settings.dry_run ? kRehearsed : kNotSent};
    case absl::StatusCode::kResourceExhausted:
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      return {kRejected, error};
    default:
      return {kUncertain, error};
  }
}

void Writer::Land(Flights::iterator flight, const Outcome& outcome) {
  const Action action = std::move(flight->action);
  --(flight->hangs ? hanging_ : in_flight_)[action.lane];
  if (action.lane == Lane::kVerdicts && !flight->hangs)
    verdicts_quiet_from_ = After(scheduler_.Now(), kVerdictLull);
  flights_.erase(flight);
  --stats_.requests_in_flight;
  Log(action, outcome);
  Inform().OnOutcome(action, outcome);
}

void Writer::Log(const Action& action, const Outcome& outcome) {
  using enum Outcome::Result;
  const Wording wording = WordingOf(action);
  const bool failed = outcome.result != kDone && outcome.result != kRehearsed;
  const std::string_view succeeded = outcome.result == kDone ? wording.done : wording.rehearsed;
  if (!failed && succeeded.empty()) return;
  log::Fields fields;
  if (action.pod != nullptr)
    fields.emplace_back("pod", fmt::format("{}/{}", *action.pod->name_space, action.pod->name()));
  if (action.node != nullptr) fields.emplace_back("node", action.node->name);
  if (!failed) {
    fields.emplace_back("reason", action.reason);
    return log::Info(succeeded, fields);
  }
  fields.emplace_back("error", outcome.error);
  // Races are routine, an outage has a line of its own, and a flood of failures must not fill the
  // log.
  const bool routine = outcome.result == kConflict || outcome.result == kGone ||
                       outcome.result == kNotSent || outcome.routine ||
                       action.lane == Lane::kProbes;
  log::Write(!routine && failure_logs_.TryTake(scheduler_.Now()) ? log::Level::kWarning
                                                                 : log::Level::kDebug,
             wording.failed, fields);
}

// Every request of this process, the election's too, is evidence about the API server.
void Writer::Observe(const kube::Request& request, const kube::Response& response) {
  const absl::Status& status = response.status;
  if (request.verb == kube::Verb::kGet && (status.ok() || absl::IsNotFound(status))) {
    last_read_ = {response.sent, scheduler_.Now() - response.sent};
    Inform().OnConsistentRead(response.sent);
  } else if (request.verb == kube::Verb::kList &&
             request.resource.plural == kube::kConfigMaps.plural) {
    if (absl::IsPermissionDenied(status) || response.code == 404) Inform().OnControlUnreadable();
  } else if (kube::IsWrite(request.verb) && request.resource.plural != kube::kEvents.plural) {
    // Events often live in a store of their own.
    if (status.ok()) Inform().OnWriteStored();
    if ((absl::IsInternal(status) || absl::IsDeadlineExceeded(status)) &&
        response.refusal != kube::Refusal::kAdmissionFailed) {
      Inform().OnWriteFailed(/*to_own_object=*/request.name_space == options_.home.name_space &&
                             request.resource.plural != kube::kPods.plural);
    }
  }
}

void Writer::FlushJournal() {
  Journal journal = controller_.TakeJournal();
  for (const Note& note : journal.notes) log::Write(note.level, note.message, note.fields);
  for (Event& event : journal.events) Record(std::move(event));
  while (events_.empty()) {
    std::optional<Event> announcement = controller_.NextAnnouncement();
    if (!announcement) break;
    Record(*std::move(announcement));
  }
}

}  // namespace nlc::runtime
