#include "runtime/writer.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "base/log.h"
#include "base/status.h"

namespace nlc::runtime {
namespace {

using controller::Action;
using controller::IsRead;
using controller::Outcome;
using controller::Priority;
using kube::Refusal;

// The API server's own limit is a minute, and webhooks may use much of it.
constexpr Duration kWriteTimeout = 65s;

// Whether a request, even the election's, timed out on the connection that writes share. Lists and
// watches have connections of their own. A connection that is reset fails its writes by itself.
bool FindsOurConnectionMute(const kube::Request& request, const kube::Response& response) {
  return absl::IsDeadlineExceeded(response.status) && request.verb != kube::Verb::kList &&
         request.verb != kube::Verb::kWatch;
}

bool IsAnsweredRead(const kube::Request& request, const kube::Response& response) {
  return request.verb == kube::Verb::kGet &&
         (response.status.ok() || absl::IsNotFound(response.status));
}

bool HasInQuery(const kube::Request& request, std::string_view key, const std::string& value) {
  return std::ranges::find(request.query, std::pair(key, value)) != request.query.end();
}

// `status` is the response's, or the failure to read its body.
Outcome OutcomeOf(const controller::Request& request, const kube::Response& response,
                  const absl::Status& status, bool dry_run) {
  using enum Outcome::Result;
  const std::string error(Message(status));
  if (IsRead(request) && absl::IsNotFound(status)) {
    // A node need not have a Lease.
    return {std::holds_alternative<controller::ReadLease>(request) ? kDone : kGone, error};
  }
  switch (response.refusal) {
    case Refusal::kNoSuchObject:
    case Refusal::kNamesake:
      return {kConflict, error};
    case Refusal::kDisruptionBudget:
      return {kBudgetRefused, error};
    case Refusal::kNamespaceTerminating:
      return {.result = kRejected, .error = error, .routine = true};
    case Refusal::kNoPermission:
      return {.result = kRejected, .error = error, .denied = true};
    case Refusal::kAdmissionFailed:
      return {kRejected, error};
    case Refusal::kOther:
      break;
  }
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return {kDone};
    case absl::StatusCode::kAborted:
      return {kConflict, error};
    case absl::StatusCode::kFailedPrecondition:
      return {dry_run ? kDryRun : kNotSent};
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kResourceExhausted:
    case absl::StatusCode::kUnauthenticated:
      return {kRejected, error};
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kPermissionDenied:
      return {.result = kRejected, .error = error, .denied = true};
    default:
      return {kUncertain, error};
  }
}

// Every request of this process, the election's too, is evidence about the API server.
void ReportHealth(const kube::Request& request, const kube::Response& response, const Home& home,
                  Core& core) {
  const absl::Status& status = response.status;
  const std::string_view resource = request.resource.plural;
  if (IsAnsweredRead(request, response)) {
    core.Inform().OnConsistentRead(response.sent);
  } else if (request.verb == kube::Verb::kList && resource == kube::kConfigMaps.plural) {
    const bool of_control = HasInQuery(request, "fieldSelector", "metadata.name=" + home.name);
    if (of_control && (absl::IsPermissionDenied(status) || response.code == 404))
      core.Inform().OnControlUnreadable();
  } else if (kube::IsWrite(request.verb) && resource != kube::kEvents.plural &&
             !HasInQuery(request, "dryRun", "All")) {
    // Events often live in an etcd of their own, and a dry run does not reach any.
    if (status.ok()) core.Inform().OnWriteStored();
    if ((absl::IsInternal(status) || absl::IsDeadlineExceeded(status)) &&
        response.refusal == Refusal::kOther) {
      core.Inform().OnWriteFailed(
          /*to_own_object=*/request.name_space == home.name_space &&
          resource != kube::kPods.plural);
    }
  }
}

}  // namespace

Writer::Writer(Scheduler& scheduler, kube::Client& client, const kube::WriteGate& gate, Core& core,
               Informers& informers, fencing::Agents* agents, const controller::Settings& settings,
               Home home, std::function<void()> on_pass)
    : scheduler_(scheduler),
      client_(client),
      gate_(gate),
      core_(core),
      informers_(informers),
      agents_(agents),
      grace_(settings.grace()),
      dry_run_(settings.dry_run),
      home_(std::move(home)),
      on_pass_(std::move(on_pass)),
      events_(scheduler, client, stats_, [this] { Wake(); }),
      pass_(scheduler, [this] { Pass(); }) {
  client_.set_observer([this](const kube::Request& request, const kube::Response& response) {
    if (IsAnsweredRead(request, response)) last_read_ = {response.sent, scheduler_.Now()};
    if (FindsOurConnectionMute(request, response)) found_mute_at_ = scheduler_.Now();
    ReportHealth(request, response, home_, core_);
  });
  Wake();
}

void Writer::SetLeading(bool leading) {
  controller::Controller& controller = core_.Inform();
  FlushJournal(controller);
  controller.SetLeading(leading);
  leading_ = leading;
  if (leading) return;
  events_.DropAll();
  CancelWrites("leadership ended", [](const Action&) { return true; });
}

void Writer::Record(model::Fact fact) {
  model::Log(fact);
  if (std::optional<Event> event = leading_ ? model::EventOf(fact) : std::nullopt)
    events_.Add(Located(*std::move(event), home_));
  if (!model::RuleOf(fact.kind).entry.type.empty()) for_timeline_.push_back(std::move(fact));
}

std::vector<model::Fact> Writer::TakeTimelineFacts() {
  FlushJournal(core_.Get());
  if (events_.wants_to_send()) pass_.ArmBy(After(scheduler_.Now(), model::kHangsAfter));
  return std::exchange(for_timeline_, {});
}

void Writer::Pass() {
  const Instant began = scheduler_.Now();
  controller::Controller& controller = core_.Get();
  if (!controller.Reconcile()) return pass_.ArmIn(0s);
  informers_.Relist(controller.TakeRelists());
  TendSlowRequests(controller);
  bool all_served = Serve(Priority::kApiChecks, controller);
  Serve(Priority::kFindings, controller);
  // In a dry run every replica goes through the motions, and the gate stops the writes.
  if (dry_run_ || gate_.Leads(began)) {
    for (const Priority priority : {Priority::kVerdicts, Priority::kNodes, Priority::kPodReadiness,
                                    Priority::kEvictions, Priority::kControl})
      all_served &= Serve(priority, controller);
    for (const Priority priority :
         {Priority::kPowerOffs, Priority::kPowerQuestions, Priority::kAgentChecks})
      Serve(priority, controller);
  }
  controller.Reconcile();
  pass_.ArmBy(controller.NextWake());
  if (!flights_.empty()) pass_.ArmBy(After(began, model::kHangsAfter / 4));
  FlushJournal(controller);
  if (events_.wants_to_send() && all_served && HasCome(limiter_.HasBudgetAt(Priority::kControl)))
    events_.SendNext();
  stats_.pass.Observe(scheduler_.Now() - began);
  on_pass_();
}

// A request hangs if a read that was sent after it was answered in a fraction of its time so far.
void Writer::TendSlowRequests(controller::Controller& controller) {
  const Instant now = scheduler_.Now();
  const auto is_slow = [&](const Action& write) { return now - write.began >= model::kHangsAfter; };
  CancelWrites("it took so long that it is no longer wanted", [&](const Action& write) {
    return is_slow(write) && !controller.StillWants(write);
  });
  // Writes have a long timeout, so another request must show that their connection is dead.
  CancelWrites("its connection does not answer", [&](const Action& write) {
    return is_slow(write) && write.began < found_mute_at_ && write.priority < Priority::kPowerOffs;
  });
  const Duration patience = std::max(model::kHangsAfter, 4 * (last_read_.ended - last_read_.began));
  for (Flight& flight : flights_) {
    if (flight.hangs || flight.run != nullptr || IsApiCheck(flight.action)) continue;
    if (now < After(flight.action.began, patience)) return;
    if (last_read_.began > flight.action.began) {
      flight.hangs = limiter_.OnHanging(flight.action.priority);
    } else if (now >= After(check_asked_at_, model::kHangsAfter)) {
      check_asked_at_ = now;
      controller.AskForApiCheck();
    }
  }
}

// True if the priority has nothing more to send.
bool Writer::Serve(Priority priority, controller::Controller& controller) {
  while (HasCome(limiter_.HasPlaceAt(priority)) && HasCome(limiter_.HasBudgetAt(priority))) {
    std::optional<Action> action = controller.NextAction(priority);
    if (!action) return true;
    Send(*std::move(action));
  }
  return false;
}

// If `when` is still to come, a pass is scheduled for then.
bool Writer::HasCome(Instant when) {
  if (when <= scheduler_.Now()) return true;
  pass_.ArmBy(when);
  return false;
}

void Writer::Send(Action sent) {
  limiter_.OnSent(sent.priority);
  ++stats_.requests_in_flight;
  const auto flight = flights_.insert(flights_.end(), {.action = std::move(sent)});
  const Action& action = flight->action;
  if (const auto* call = std::get_if<controller::CallAgent>(&action.request))
    return RunAgent(flight, *call);

  const bool is_check = IsApiCheck(action);
  kube::Request request = RequestFor(action.request, home_, client_.WallNow().latest);
  request.timeout = IsRead(action.request) ? grace_.read_timeout() : kWriteTimeout;
  if (is_check) request.timeout = grace_.check_timeout();
  request.send_by = std::min(action.send_by, After(action.began, grace_.send_within()));
  request.metered = !is_check;
  request.fresh_connection = action.fresh_connection;
  flight->call = client_.Send(std::move(request), [this, flight](const kube::Response& response) {
    OnResponse(flight, response);
  });
}

// The process may have stood still since the pass began, so the gate and the time are asked again.
void Writer::RunAgent(Flights::iterator flight, const controller::CallAgent& call) {
  using enum fencing::Agents::Verb;
  const Instant now = scheduler_.Now();
  if (call.switches_off && (!gate_.Leads(now) || now - flight->action.began > model::kHangsAfter))
    return Land(flight, {Outcome::Result::kNotSent});
  flight->run = agents_->Start(
      call.agent, call.node, call.switches_off ? kOff : kStatus,
      [this, flight](const absl::StatusOr<model::Power>& power) {
        Land(flight, {.result = power.ok() ? Outcome::Result::kDone : Outcome::Result::kUncertain,
                      .error = std::string(Message(power.status())),
                      .power = power.value_or(model::Power::kUnknown)});
      });
}

void Writer::OnResponse(Flights::iterator flight, const kube::Response& response) {
  const Action& action = flight->action;
  const Instant now = scheduler_.Now();
  const absl::Status status =
      response.status.ok() ? informers_.Absorb(action.request, response.body) : response.status;
  if (absl::IsNotFound(status)) informers_.AbsorbAbsence(action.request);
  Outcome outcome = OutcomeOf(action.request, response, status, dry_run_);
  outcome.retry_after = response.retry_after.value_or(0s);
  outcome.jitter = 1 / ToSeconds(scheduler_.Jitter(1s, 0.5));
  if (outcome.result == Outcome::Result::kRejected && absl::IsResourceExhausted(status)) {
    limiter_.OnThrottled(action.priority,
                         After(now, std::min(outcome.retry_after, grace_.longest_retry_after())));
  }
  if (outcome.done() && (std::holds_alternative<controller::MarkUnknown>(action.request) ||
                         std::holds_alternative<controller::EditNode>(action.request)))
    stats_.node_update.Observe(now - action.began);
  Land(flight, outcome);
}

void Writer::CancelWrites(std::string_view why, absl::FunctionRef<bool(const Action&)> which) {
  for (auto it = flights_.begin(); it != flights_.end();) {
    const auto flight = it++;
    if (!IsRead(flight->action.request) && which(flight->action))
      Land(flight, {.result = Outcome::Result::kUncertain, .error = std::string(why)});
  }
}

void Writer::Land(Flights::iterator flight, const Outcome& outcome) {
  const Action action = std::move(flight->action);
  limiter_.OnEnded(action.priority, flight->hangs, scheduler_.Now());
  flights_.erase(flight);
  --stats_.requests_in_flight;
  log_.Write(action, outcome, scheduler_.Now());
  core_.Inform().OnOutcome(action, outcome);
}

void Writer::FlushJournal(controller::Controller& controller) {
  controller::Journal::Entries entries = controller.publisher().TakeJournal();
  for (const controller::Note& note : entries.notes)
    log::Write(note.level, note.message, note.fields);
  for (model::Fact& fact : entries.facts) Record(std::move(fact));
  while (events_.empty()) {
    std::optional<model::Fact> announcement = controller.publisher().NextAnnouncement();
    if (!announcement) break;
    Record(*std::move(announcement));
  }
}

}  // namespace nlc::runtime
