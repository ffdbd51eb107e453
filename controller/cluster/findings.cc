#include "controller/cluster/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/strings.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

using ByNode = std::map<std::string, std::vector<model::Report>, std::less<>>;

// Annotations may have 256 KiB in all. Each number is the size of text up to which that kind is
// added. Objections get the most room, so that every loss that another replica reports can be
// answered.
constexpr EnumArray<OwnReport::Kind, size_t, 3> kRoom = {{64 << 10, 48 << 10, 16 << 10}};

// The first word of a line about a machine that answers.
constexpr EnumArray<model::PodsFinding, std::string_view, 3> kAnswerWords = {
    {"answers", "pods-answer", "pods-silent"}};

// A line that makes no sense is skipped.
void ReadReports(std::string_view text, ByNode& by_node) {
  const std::vector<absl::string_view> lines = absl::StrSplit(ToAbsl(text), '\n');
  if (lines.size() < 2) return;
  model::Report report{.replica = ToStd(lines[0]), .site = ToStd(lines[1])};
  for (const absl::string_view line : std::span(lines).subspan(2)) {
    const std::vector<absl::string_view> words = absl::StrSplit(line, ' ');
    if (words.size() != 3 || !absl::SimpleAtoi(words[2], &report.heartbeat)) continue;
    const auto* const answer = std::ranges::find(kAnswerWords, ToStd(words[0]));
    report.lost = words[0] == "lost";
    if (!report.lost && answer == kAnswerWords.end()) continue;
    report.pods = static_cast<model::PodsFinding>(report.lost ? 0 : answer - kAnswerWords.begin());
    by_node[std::string(words[1])].push_back(report);
  }
}

}  // namespace

Findings::Findings(const Settings& settings)
    : settings_(settings),
      key_(fmt::format("{}{:x}", kube::kFindingsAnnotation,
                       std::hash<std::string>()(*settings.identity))) {}

std::vector<Symbol> Findings::OnChange(kube::ConfigMapRef config_map) {
  config_map_ = std::move(config_map);
  outdated_ = true;
  const ByNode before = std::exchange(by_node_, {});
  for (const auto& [key, text] :
       config_map_ != nullptr ? config_map_->annotations : kube::StringMap()) {
    if (key->starts_with(kube::kFindingsAnnotation)) ReadReports(text, by_node_);
  }
  std::vector<Symbol> changed;
  for (const auto& [node, said] : before) {
    if (!std::ranges::equal(said, About(node))) changed.emplace_back(node);
  }
  for (const auto& [node, said] : by_node_) {
    if (!before.contains(node)) changed.emplace_back(node);
  }
  return changed;
}

void Findings::OnOwnReport(const Symbol& node, const std::optional<OwnReport>& report) {
  outdated_ = true;
  own_reports_.erase(*node);
  if (report) own_reports_.emplace(*node, *report);
}

std::span<const model::Report> Findings::About(std::string_view node) const {
  const auto it = by_node_.find(node);
  return it != by_node_.end() ? std::span(it->second) : std::span<const model::Report>();
}

std::optional<PublishFindings> Findings::TakeWrite(Instant now) {
  if (next_write() > now) return std::nullopt;
  PublishFindings write{.creates = config_map_ == nullptr};
  const kube::StringMap stored = write.creates ? kube::StringMap() : config_map_->annotations;
  if (std::optional<std::string> text = Text(); text != kube::Find(stored, key_))
    write.annotations.emplace_back(key_, std::move(text));
  for (const auto& [key, text] : stored) {
    if (!has_swept_ && *key != key_ && key->starts_with(kube::kFindingsAnnotation))
      write.annotations.emplace_back(*key, std::nullopt);
  }
  if (!write.annotations.empty()) return write;
  has_swept_ = true;
  outdated_ = false;
  attempt_ = {};
  return std::nullopt;
}

void Findings::OnOutcome(const Action& action, const Outcome& outcome, Instant now) {
  const model::FlagGrace grace = settings_.grace();
  attempt_.OnOutcome(action, outcome, now, {grace.longest_retry(), grace.longest_retry_after()});
  not_before_ = action.began + model::kFindingsInterval;
  if (!outcome.done()) return;
  has_swept_ = true;
  attempt_ = {};
}

Instant Findings::next_write() const {
  return loaded_ && outdated_ ? std::max(not_before_, attempt_.next_try()) : kNever;
}

std::optional<std::string> Findings::Text() const {
  using enum OwnReport::Kind;
  if (own_reports_.empty()) return std::nullopt;
  std::string text = fmt::format("{}\n{}\n", *settings_.identity, *settings_.site);
  // In the order of the nodes, so that a report which only changes its kind costs no write.
  std::map<std::string_view, std::string> lines;
  size_t size = text.size();
  for (const OwnReport::Kind kind : {kObjection, kLoss, kRemark}) {
    for (const auto& [node, report] : own_reports_) {
      if (report.kind != kind || size > kRoom[kind]) continue;
      lines[node] = fmt::format("{} {} {}\n", report.lost ? "lost" : kAnswerWords[report.pods],
                                node, report.heartbeat);
      size += lines[node].size();
    }
  }
  for (const auto& [node, line] : lines) text += line;
  return text;
}

}  // namespace nlc::controller
