#include "informer/reflector.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/backoff.h"
#include "base/log.h"
#include "base/status.h"
#include "kube/client/decode.h"

namespace nlc::informer {
namespace {

constexpr int kPageSize = 500;
constexpr Instant kMustList = kLongAgo;  // as the time by which to resume
constexpr Duration kPageTimeout = 2min;
constexpr Duration kFirstBackoff = 50ms;
constexpr double kBackoffSpread = 0.5;
// A watch that ends sooner than this has failed, whatever it says.
constexpr Duration kShortestWatch = 1s;
// So many tries take half a second. Fewer may all have gone to one dead server of several.
constexpr int kUnansweredWhileAway = 3;

kube::Restart ReasonFor(const absl::Status& status) {
  if (absl::IsOutOfRange(status)) return kube::Restart::kExpired;
  if (absl::IsDataLoss(status)) return kube::Restart::kMalformed;
  if (absl::IsDeadlineExceeded(status)) return kube::Restart::kSilent;
  return status.ok() ? kube::Restart::kClosed : kube::Restart::kFailed;
}

}  // namespace

Reflector::Reflector(Scheduler& scheduler, kube::Client& client, Store& store, Source source,
                     Pace pace, ListHooks hooks)
    : scheduler_(scheduler),
      client_(client),
      store_(store),
      source_(std::move(source)),
      pace_(pace),
      hooks_(std::move(hooks)),
      stats_{.resource = source_.resource.plural},
      timer_(scheduler, [this] { OnTimer(); }),
      behind_(scheduler, [this] { OnBehind(); }) {
  timer_.ArmIn(0s);
}

void Reflector::Reload() {
  reload_wanted_ = true;
  // Through the timer, as this may be called from within one of our own callbacks.
  if (std::holds_alternative<Watching>(state_)) timer_.ArmIn(0s);
  if (!std::holds_alternative<Listing>(state_)) return;
  // A list from before an outage may hang on a dead connection, and must not keep this one waiting.
  failures_ = 0;
  timer_.ArmBy(After(scheduler_.Now(), std::max<Duration>(pace_.patience, 1s)));
}

void Reflector::Reconnect() {
  doubt_connection_ = true;
  Reload();
}

void Reflector::Expect(std::string_view version) {
  if (behind_.armed() || !(kube::CompareVersions(version, version_) > 0)) return;
  expected_ = version;
  behind_.ArmIn(pace_.patience);
}

void Reflector::OnTimer() {
  if (const auto* waiting = std::get_if<Waiting>(&state_)) {
    scheduler_.Now() > waiting->resume_by || reload_wanted_ ? StartList() : StartWatch();
  } else if (auto* listing = std::get_if<Listing>(&state_)) {
    if (listing->call == nullptr) return ContinueList(*listing);
    doubt_connection_ = true;
    Retry(kMustList, {.status = absl::DeadlineExceededError("the list has stalled")});
  } else {
    ++stats_.restarts[kube::Restart::kReload];
    StartList();
  }
}

void Reflector::StartList() {
  const bool from_cache = std::exchange(source_.starts_from_cache, false) && !reload_wanted_;
  reload_wanted_ = false;
  store_.BeginList();
  RequestPage(state_.emplace<Listing>(Listing{scheduler_.Now(), from_cache}));
}

// Nothing of a list shows until it is whole. Half a list of Leases would make nodes that fell
// silent together seem to have done so at different times, and then the hold would not begin.
void Reflector::ContinueList(Listing& listing) {
  if (!listing.whole) return RequestPage(listing);
  store_.CommitUpdates() ? FinishList(listing) : timer_.ArmIn(0s);
}

// With no resourceVersion, a list is a consistent read: it cannot come from a lagging cache.
void Reflector::RequestPage(Listing& listing) {
  if (client_.BudgetReadyAt() > scheduler_.Now()) return timer_.ArmAt(client_.BudgetReadyAt());
  kube::Request request = NewRequest(kube::Verb::kList);
  request.timeout = kPageTimeout;
  request.fresh_connection = doubt_connection_ && listing.page.empty();
  request.query.emplace_back("limit", std::to_string(kPageSize));
  if (!listing.page.empty()) {
    request.query.emplace_back("continue", listing.page);
  } else if (listing.from_cache) {
    request.query.emplace_back("resourceVersion", "0");
  }

  // The first stall may be a dead connection. The retry waits twice as long, in case the server is
  // only slow.
  const Duration longest_gap =
      std::max<Duration>((doubt_connection_ ? 2 : 1) * pace_.watch_period, 5s);
  timer_.ArmIn(longest_gap);
  listing.reader = {};
  listing.call = client_.Stream(
      std::move(request),
      [this, &listing, longest_gap](std::string_view data) {
        timer_.ArmIn(longest_gap);
        return listing.reader.Feed(data,
                                   [this](std::string_view item) { return store_.Stage(item); });
      },
      [this](const kube::Response& response) { OnPage(response); });
}

void Reflector::OnPage(const kube::Response& response) {
  auto& listing = std::get<Listing>(state_);
  listing.call.reset();
  stats_.forbidden = absl::IsPermissionDenied(response.status);
  if (!response.status.ok()) return Retry(kMustList, response);
  if (const absl::Status whole = listing.reader.Finish(); !whole.ok()) {
    return Retry(kMustList, {.status = whole});
  }
  listing.page = listing.reader.next_page();
  listing.whole = listing.page.empty();
  ContinueList(listing);
}

void Reflector::FinishList(Listing& listing) {
  const Instant began = listing.began;
  const bool consistent = !listing.from_cache;
  const std::string previous = std::exchange(version_, listing.reader.version());
  const bool went_back =
      store_.CommitList(version_) || kube::CompareVersions(version_, previous) < 0;
  if (!stats_.loaded) {
    log::Info("Loaded a cache",
              {{"resource", stats_.resource}, {"took", scheduler_.Now() - began}});
  }
  stats_.loaded = true;
  stats_.last_contact = scheduler_.Now();
  unanswered_watches_ = 0;
  behind_.Disarm();
  state_ = Waiting{.resume_by = kNever};
  timer_.ArmIn(0s);
  if (went_back) hooks_.on_went_back();
  hooks_.on_listed(began, consistent);
}

void Reflector::StartWatch() {
  const auto period = std::max<std::chrono::seconds>(
      std::chrono::round<std::chrono::seconds>(scheduler_.Jitter(pace_.watch_period, 0.2)), 2s);
  kube::Request request = NewRequest(kube::Verb::kWatch);
  request.timeout = period + std::max<Duration>(pace_.patience, 1s);
  request.metered = false;
  request.fresh_connection = std::exchange(doubt_connection_, false);
  request.query.insert(request.query.end(), {{"watch", "true"},
                                             {"resourceVersion", version_},
                                             {"allowWatchBookmarks", "true"},
                                             {"timeoutSeconds", std::to_string(period.count())}});
  auto& watching = state_.emplace<Watching>(Watching{.began = scheduler_.Now()});
  watching.call = client_.Stream(
      std::move(request),
      [this, &watching](std::string_view data) {
        return watching.reader.Feed(
            data, [this](const kube::WatchEvent& event) { return OnEvent(event); });
      },
      [this](const kube::Response& response) { OnWatchEnd(response); });
}

absl::Status Reflector::OnEvent(const kube::WatchEvent& event) {
  if (event.type == kube::WatchEvent::Type::kError) {
    NLC_ASSIGN_OR_RETURN(const kube::ApiStatus error, kube::DecodeStatus(event.object));
    return kube::StatusOfCode(error.code, error.message);
  }
  NLC_ASSIGN_OR_RETURN(const std::string_view version, kube::DecodeVersion(event.object));
  if (kube::CompareVersions(version, version_) <= 0) return absl::OkStatus();  // a replay
  if (event.type != kube::WatchEvent::Type::kBookmark) NLC_RETURN_IF_ERROR(store_.Apply(event));
  version_ = version;
  stats_.last_contact = scheduler_.Now();
  if (behind_.armed() && kube::CompareVersions(version_, expected_) >= 0) behind_.Disarm();
  return absl::OkStatus();
}

void Reflector::OnWatchEnd(const kube::Response& response) {
  const Instant now = scheduler_.Now();
  const kube::Restart reason = ReasonFor(response.status);
  ++stats_.restarts[reason];
  const bool lasted =
      response.code == 200 && now - std::get<Watching>(state_).began >= kShortestWatch;
  if (lasted) failures_ = 0;
  const bool answered = response.code == 200 || response.refused_by_api_server;
  unanswered_watches_ = answered ? 0 : unanswered_watches_ + 1;
  if (lasted && reason == kube::Restart::kClosed) {
    stats_.last_contact = now;
    if (!behind_.armed()) on_second_chance_ = false;
    state_ = Waiting{.resume_by = kNever};
    return timer_.ArmIn(0s);
  }
  if (reason == kube::Restart::kSilent) {
    on_second_chance_ |= failures_ > 0;  // it was a retry already, and never came to life
    return Retry(SecondChance(), response);
  }
  // Resuming is cheap, so it is tried first. But while every API server is away, etcd may be
  // restored from a backup. A server then accepts a watch from a version that it has yet to reach
  // again, and says nothing of what was lost. Only a list shows that.
  const bool resumable = (reason == kube::Restart::kClosed || reason == kube::Restart::kFailed) &&
                         unanswered_watches_ < kUnansweredWhileAway;
  const Instant resume_by =
      resumable ? After(stats_.last_contact, (lasted ? 2 : 1) * pace_.watch_period) : kMustList;
  if (!response.status.ok()) return Retry(resume_by, response);
  Retry(resume_by, {.status = absl::UnavailableError("the watch ended at once")});
}

void Reflector::OnBehind() {
  if (std::holds_alternative<Listing>(state_)) return;
  if (std::holds_alternative<Waiting>(state_)) {
    reload_wanted_ = true;
    return;
  }
  ++stats_.restarts[kube::Restart::kBehind];
  Retry(SecondChance(), {.status = absl::UnavailableError("the watch is behind a direct read")});
  behind_.ArmIn(pace_.patience);
  hooks_.on_behind();
}

// A bad connection can make a watch silent or late, so the watch is first resumed on a new one. If
// it is silent or late again, a list replaces it. Returns the time by which to resume.
Instant Reflector::SecondChance() {
  doubt_connection_ = true;
  return std::exchange(on_second_chance_, true) ? kMustList
                                                : After(scheduler_.Now(), pace_.watch_period);
}

void Reflector::Retry(Instant resume_by, const kube::Response& failure) {
  const auto longest_base = FromSeconds(ToSeconds(pace_.longest_backoff) / (1 + kBackoffSpread));
  const Duration backoff =
      scheduler_.Jitter(Backoff(++failures_, kFirstBackoff, longest_base), kBackoffSpread);
  const Duration pause =
      std::min(std::max(backoff, failure.retry_after.value_or(0s)), pace_.longest_backoff);
  const bool must_list = After(scheduler_.Now(), pause) > resume_by;
  // A long fault is logged ever more rarely.
  log::Write(std::has_single_bit(static_cast<unsigned>(failures_)) ? log::Level::kWarning
                                                                   : log::Level::kDebug,
             must_list ? "Will list again" : "Will resume the watch",
             {{"resource", stats_.resource},
              {"error", failure.status},
              {"failures", failures_},
              {"in", pause}});
  state_ = Waiting{resume_by};
  store_.AbandonList();
  timer_.ArmIn(pause);
}

kube::Request Reflector::NewRequest(kube::Verb verb) const {
  kube::Request request{
      .verb = verb, .resource = source_.resource, .name_space = source_.name_space};
  if (!source_.field_selector.empty())
    request.query.emplace_back("fieldSelector", source_.field_selector);
  return request;
}

}  // namespace nlc::informer
