#include "runtime/timeline_keeper.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/backoff.h"
#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "kube/objects/names.h"
#include "runtime/informers.h"
#include "timeline/format.h"

namespace nlc::runtime {
namespace {

constexpr Duration kSerializeInterval = 200ms;
constexpr Duration kSettleInterval = 1s;
constexpr Duration kWriteInterval = 5s;
// How long a write gives way to those of the controller.
constexpr Duration kLongestYield = 5s;
constexpr Duration kLongestRetry = 1min;
constexpr std::string_view kUnreadable = "The stored timeline cannot be read";
constexpr std::string_view kUnstored = "The timeline cannot be stored";
constexpr size_t kMostRecentPostings = 4096;
constexpr Duration kRecent = 1min;

}  // namespace

TimelineKeeper::TimelineKeeper(Scheduler& scheduler, kube::Client& client, Options options)
    : scheduler_(scheduler),
      client_(client),
      options_(std::move(options)),
      loaded_(options_.dry_run) {
  if (!options_.file.empty()) LoadFile();
  if (options_.dry_run) return;
  const Home home = options_.home.OfTimeline();
  informer_.emplace(
      scheduler, client,
      informer::Source{kube::kConfigMaps, home.name_space, "metadata.name=" + home.name},
      WatchPace(options_.grace),
      [this](const kube::Change<kube::ConfigMap>& change) { OnStored(change.after); },
      informer::ListHooks{.on_listed = [this](Instant, bool) {
        if (!std::exchange(loaded_, true) && snapshot_.error.starts_with(kUnreadable))
          snapshot_.error.clear();
      }});
}

TimelineKeeper::~TimelineKeeper() {
  if (options_.file.empty() || !may_overwrite_) return;
  if (file_write_.valid() && file_write_.wait_for(kWriteInterval) != std::future_status::ready)
    return;
  StoreFile(ledger_.Serialize(options_.identity, client_.WallNow().latest));
  file_write_.wait_for(kWriteInterval);
}

void TimelineKeeper::LoadFile() {
  const absl::StatusOr<std::string> text = ReadFile(options_.file, timeline::kLongestText);
  if (absl::IsNotFound(text.status())) return;
  if (!text.ok()) Complain(kUnreadable, text.status());
  // It may be some other file, named by mistake.
  may_overwrite_ = text.ok() && (text->empty() || Adopt(*text));
  ledger_.EndComparisons();
}

void TimelineKeeper::OnStored(const kube::ConfigMapRef& config_map) {
  stored_ = config_map;
  may_overwrite_ = true;
  const auto text = config_map != nullptr
                        ? kube::Find(config_map->annotations, kube::kTimelineAnnotation)
                        : std::nullopt;
  if (!text || !Adopt(*text)) unstored_since_ = std::min(unstored_since_, scheduler_.Now());
}

bool TimelineKeeper::Adopt(std::string_view text) {
  absl::StatusOr<timeline::v1::Timeline> stored = timeline::Decode(text);
  if (!stored.ok()) {
    may_overwrite_ = !absl::IsUnimplemented(stored.status());
    Complain("The stored timeline is of no use", stored.status());
    return false;
  }
  snapshot_.error.clear();
  if (stored->writer() == options_.identity) return true;

  outdated_ = true;
  const WallTime written = timeline::FromMessage(stored->write_time());
  const bool lacks_only_recent = written >= forgotten_until_;
  if (!lacks_only_recent) {
    // The stored timeline is older than recent_ can make up for. Our incidents replace the stored
    // ones that began at or after our first.
    const auto& ours = ledger_.timeline().incidents();
    auto& theirs = *stored->mutable_incidents();
    while (!ours.empty() && !theirs.empty() &&
           timeline::FromMessage(theirs.rbegin()->start_time()) >=
               timeline::FromMessage(ours[0].start_time()))
      theirs.RemoveLast();
    theirs.MergeFrom(ours);
  }
  ledger_.Replace(*std::move(stored));
  for (const timeline::Posting& posting : recent_) {
    if (lacks_only_recent && posting.time > written) ledger_.Add(posting);
  }
  adopted_ = true;
  return true;
}

void TimelineKeeper::OnPublish(model::ClusterSnapshot& cluster, timeline::Recorder::Update update) {
  const Instant now = scheduler_.Now();
  if (std::exchange(adopted_, false)) recorder_.fares().Adopt(ledger_.timeline(), cluster);
  bool changed = false;
  for (timeline::Posting& posting : recorder_.Observe(cluster, std::move(update))) {
    ledger_.Add(posting);
    Remember(std::move(posting));
    changed = true;
  }
  if (cluster.loaded && now >= After(settled_at_, kSettleInterval)) {
    settled_at_ = now;
    changed |= ledger_.Settle([&](const Symbol& node) { return recorder_.IsTroubled(node); },
                              cluster.hold.state == model::HoldSnapshot::State::kActive,
                              cluster.published_wall);
  }
  if (changed) unstored_since_ = std::min(unstored_since_, now);
  outdated_ |= changed;

  const bool unreadable = !loaded_ && informer_ && informer_->stats().forbidden;
  if (unreadable) {
    Complain(kUnreadable,
             absl::PermissionDeniedError("get, list and watch of its ConfigMap are forbidden"));
  }
  if (file_write_.valid()) FollowFile();
  const bool stores = IsTimeToStore(cluster);
  if ((loaded_ || unreadable) &&
      (stores || (outdated_ && now >= After(serialized_at_, kSerializeInterval)))) {
    snapshot_.bytes = std::make_shared<const std::string>(
        ledger_.Serialize(options_.identity, cluster.published_wall));
    serialized_at_ = now;
    outdated_ = false;
  }
  if (stores) Store();
  snapshot_.hurts = recorder_.fares().hurts();
  cluster.timeline = snapshot_;
}

void TimelineKeeper::Remember(timeline::Posting posting) {
  if (options_.dry_run) return;
  recent_.push_back(std::move(posting));
  while (recent_.size() > kMostRecentPostings ||
         recent_.back().time - recent_.front().time > kRecent) {
    forgotten_until_ = recent_.front().time;
    recent_.pop_front();
  }
}

bool TimelineKeeper::IsTimeToStore(const model::ClusterSnapshot& cluster) const {
  const Instant now = scheduler_.Now();
  if (unstored_since_ == kNever || now < next_write_ || !loaded_ || !may_overwrite_) return false;
  if (options_.dry_run) return !options_.file.empty() && !file_write_.valid();
  const model::WriterStats& writer = cluster.replica.writer;
  const bool is_last = writer.requests_in_flight == 0 && writer.events_queued == 0 &&
                       client_.SpareBudgetReadyAt() <= now;
  // Wait for a quiet second: a standby sees each fact a moment later, and would add it twice if the
  // timeline were written in between.
  const bool is_quiet = recent_.empty() || cluster.published_wall - recent_.back().time >= 1s;
  return cluster.replica.leading && write_ == nullptr &&
         ((is_last && is_quiet) || now >= After(unstored_since_, kLongestYield));
}

void TimelineKeeper::Store() {
  unstored_since_ = kNever;
  next_write_ = After(scheduler_.Now(), kWriteInterval);
  if (options_.dry_run) return StoreFile(*snapshot_.bytes);
  const std::string before = stored_ != nullptr ? stored_->version : "";
  write_ = client_.Send(
      TimelineWrite(options_.home, stored_, timeline::Encode(*snapshot_.bytes)),
      [this, before](const kube::Response& response) {
        const std::unique_ptr<kube::Call> done = std::move(write_);
        const absl::Status& status = response.status;
        if (informer_ && (absl::IsAborted(status) || absl::IsNotFound(status))) informer_->Reload();
        OnWritten(status.ok() && informer_ ? informer_->Absorb(response.body, before) : status);
      });
}

// A disk can hang, so the write has a thread of its own. That thread shares nothing with the
// keeper, and need not be joined when the program ends.
void TimelineKeeper::StoreFile(std::string serialized) {
  std::packaged_task<absl::Status()> write([path = options_.file, bytes = std::move(serialized)] {
    return ReplaceFile(path, timeline::Encode(bytes) + '\n');
  });
  file_write_ = write.get_future();
  std::thread(std::move(write)).detach();
}

void TimelineKeeper::FollowFile() {
  if (file_write_.wait_for(0s) == std::future_status::ready) return OnWritten(file_write_.get());
  if (scheduler_.Now() >= next_write_)
    Complain(kUnstored, absl::DeadlineExceededError(options_.file + ": the write hangs"));
}

void TimelineKeeper::OnWritten(const absl::Status& status) {
  if (status.ok()) {
    failures_ = 0;
    return snapshot_.error.clear();
  }
  unstored_since_ = std::min(unstored_since_, scheduler_.Now());
  next_write_ = After(scheduler_.Now(), Backoff(++failures_, 1s, kLongestRetry));
  // Neither a race nor the end of leadership is a fault.
  if (!absl::IsAborted(status) && !absl::IsFailedPrecondition(status)) Complain(kUnstored, status);
}

void TimelineKeeper::Complain(std::string_view where, const absl::Status& status) {
  std::string error = fmt::format("{}: {}", where, Message(status));
  if (error != snapshot_.error) log::Warning("The timeline is kept in memory", {{"error", error}});
  snapshot_.error = std::move(error);
}

}  // namespace nlc::runtime
