// The decoders, and the framing of lists and watches.

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kube/client/decode.h"
#include "kube/client/framing.h"
#include "kube/client/request.h"
#include "test/unit/kube/client/encode.h"

namespace nlc::kube {
namespace {

using encode::Field;
using encode::Meta;
using encode::Number;

std::string TimeField(unsigned number, int64_t seconds) {
  return Field(number, Number(1, seconds));
}

std::string PairField(unsigned number, std::string_view key, std::string_view value) {
  return Field(number, Field(1, key) + Field(2, value));
}

std::string PodCondition(std::string_view type, std::string_view status,
                         std::string_view reason = "") {
  return Field(2, Field(1, type) + Field(2, status) + TimeField(4, 200) + Field(5, reason));
}

Pod PodWith(const std::string& conditions, const std::string& spec = "") {
  return Decode<Pod>(Meta("p", "u", "1", TimeField(8, 100)) + Field(2, spec) + Field(3, conditions))
      .value();
}

TEST(Decode, ReadsEveryFieldOfANodeAndSkipsTheRest) {
  const std::string meta = TimeField(8, 100) + PairField(11, "z", "last") +
                           PairField(11, "a", "first") +
                           PairField(12, "node-lifecycle-controller/pause", "why") +
                           PairField(12, "theirs", "x") + Field(17, "managed fields");
  const std::string spec =
      Field(3, "provider") + Number(4, 1) +
      Field(5, Field(1, "k") + Field(2, "v") + Field(3, "NoExecute") + TimeField(4, 200)) +
      Field(5, Field(1, "bare") + Field(3, "NoSchedule") + Field(4, ""));
  std::string system;
  for (unsigned i = 1; i <= 10; ++i) system += Field(i, std::to_string(i));
  const std::string status =
      PairField(1, "pods", Field(1, "110")) + PairField(1, "cpu", Field(1, "4")) +
      PairField(2, "cpu", Field(1, "3500m")) +
      Field(4, Field(1, "Ready") + Field(2, "False") + TimeField(3, 300) + TimeField(4, 400) +
                   Field(5, "Why") + Field(6, std::string(600, 'm'))) +
      Field(4, Field(1, "Odd") + Field(2, "true")) + Field(7, system) + Field(8, "images");

  const Node node =
      Decode<Node>(Meta("n", "u", "7", meta) + Field(2, spec) + Field(3, status)).value();
  EXPECT_EQ(static_cast<const Metadata&>(node),
            (Metadata{"n", "u", "7", {{"node-lifecycle-controller/pause", "why"}}}));
  EXPECT_EQ(node.created, WallTime(100s));
  EXPECT_EQ(node.labels, (StringMap{{"a", "first"}, {"z", "last"}}));
  EXPECT_TRUE(node.unschedulable);
  EXPECT_EQ(node.taints, (std::vector<Taint>{{"k", "v", "NoExecute", WallTime(200s)},
                                             {"bare", "", "NoSchedule"}}));
  EXPECT_EQ(node.conditions,
            (std::vector<NodeCondition>{{"Ready", ConditionStatus::kFalse, "Why",
                                         std::string(512, 'm'), WallTime(300s), WallTime(400s)},
                                        {"Odd", ConditionStatus::kAbsent}}));
  EXPECT_EQ(*node.capacity, (StringMap{{"cpu", "4"}, {"pods", "110"}}));
  EXPECT_EQ(*node.allocatable, (StringMap{{"cpu", "3500m"}}));
  EXPECT_EQ(node.system, (SystemInfo{"1", "2", "3", "4", "5", "6", "7", "9", "10"}));
}

TEST(Decode, ReadsALeaseToTheMicrosecondAndClampsAbsurdTimes) {
  const auto renewed = [](const std::string& time) {
    const Lease lease =
        Decode<Lease>(Meta("n", "u", "7") + Field(2, Field(1, "me") + Field(4, time))).value();
    EXPECT_EQ(lease.holder, "me");
    return lease.renew_time ? FormatMicroTime(*lease.renew_time) : "unset";
  };
  EXPECT_EQ(renewed(Number(1, 60) + Number(2, 123'456'789)), "1970-01-01T00:01:00.123456Z");
  EXPECT_EQ(renewed(""), "unset");
  EXPECT_EQ(renewed(Number(1, INT64_MAX) + Number(2, INT64_MAX)), "9999-12-31T23:59:59.999999Z");
  EXPECT_EQ(renewed(Number(1, INT64_MIN) + Number(2, -1)), "0001-01-01T00:00:00.000000Z");
}

// The renewTime that is taken for the kubelet's, and the shield's, in microseconds after 00:01:00.
std::string SeenThrough(const std::string& shield, int microseconds) {
  const std::string meta =
      Field(12, Field(1, "node-lifecycle-controller/shield") + Field(2, shield));
  const std::string spec = Field(4, Number(1, 60) + Number(2, int64_t{1000} * microseconds));
  const Lease lease = Decode<Lease>(Meta("n", "u", "7", meta) + Field(2, spec)).value();
  const auto text = [](std::optional<WallTime> time) {
    return time ? std::to_string((*time - WallTime(60s)) / 1us) : "none";
  };
  return text(lease.renew_time) + " " + text(lease.shield_time);
}

TEST(Decode, SeesThroughAShieldUntilTheKubeletRenews) {
  const std::string shield = "1970-01-01T00:01:00.000005Z/1970-01-01T00:01:00.000008Z";
  EXPECT_EQ(SeenThrough(shield, 8), "5 8");
  // The kubelet keeps the annotation, and its clock may have gone either way.
  EXPECT_EQ(SeenThrough(shield, 9), "9 none");
  EXPECT_EQ(SeenThrough(shield, 2), "2 none");
}

TEST(Decode, IgnoresAShieldThatIsMalformed) {
  const std::string time = "1970-01-01T00:01:00.000008Z";
  for (const std::string& shield :
       std::vector<std::string>{"", "/", time, time + "/", "/" + time, "soon/" + time}) {
    EXPECT_EQ(SeenThrough(shield, 8), "8 none") << shield;
  }
}

TEST(Decode, ReadsEveryFieldOfAPod) {
  const std::string meta = Field(3, "ns") + Number(7, 3) + TimeField(8, 100) + TimeField(9, 900);
  const std::string spec = Field(3, "Always") + Field(10, "n") +
                           Field(22, Field(1, "k") + Field(2, "Equal") + Field(3, "v") +
                                         Field(4, "NoExecute") + Number(5, -5)) +
                           Field(22, Field(2, "Exists")) + Field(22, Field(1, "k") + Number(5, 0)) +
                           Field(22, Field(2, "Gt")) + Field(22, Field(2, "Lt")) +
                           Field(22, Field(2, "Between") + Number(5, 1));
  const Pod pod = Decode<Pod>(Meta("p", "u", "7", meta) + Field(2, spec)).value();
  EXPECT_EQ(static_cast<const PodText&>(pod), PodText("p", "u", "7"));
  EXPECT_EQ(*pod.name_space, "ns");
  EXPECT_EQ(*pod.node, "n");
  EXPECT_EQ(pod.generation, 3U);
  EXPECT_TRUE(pod.terminating);
  EXPECT_EQ(pod.ready, ConditionStatus::kAbsent);
  using enum Toleration::Operator;
  EXPECT_EQ(*pod.tolerations, (std::vector<Toleration>{{"k", kEqual, "v", "NoExecute", -5},
                                                       {"", kExists},
                                                       {"k", kEqual, "", "", 0},
                                                       {"", kGreater},
                                                       {"", kLess},
                                                       {"", kOther}}));
  EXPECT_EQ(&*PodWith("", spec).tolerations, &*pod.tolerations) << "equal lists are shared";
}

Pod PodWithMetadata(const std::string& meta) {
  return Decode<Pod>(Meta("p", "u", "1", meta)).value();
}

TEST(Decode, APodIsSafeToRunTwiceOnlyIfAnAnnotationSaysTrue) {
  const std::string ours = "node-lifecycle-controller/safe-to-run-twice";
  const std::string kueues = "kueue.x-k8s.io/safe-to-forcefully-terminate";
  const auto safe = [](const std::string& meta) -> bool {
    return PodWithMetadata(meta).safe_to_run_twice;
  };
  EXPECT_TRUE(safe(PairField(12, ours, "true") + PairField(12, "other", "false")));
  EXPECT_TRUE(safe(PairField(12, kueues, "true")));
  for (const char* value : {"", "false", "True", "yes"}) {
    EXPECT_FALSE(safe(PairField(12, ours, value))) << value;
  }
  EXPECT_FALSE(safe(PairField(12, ours + "-not", "true")));
  EXPECT_FALSE(safe(PairField(11, ours, "true"))) << "a label";
}

TEST(Decode, ReadsHowFarAPodsDeletionHasCome) {
  const Pod graceful = PodWithMetadata(TimeField(9, 900) + Number(10, 30));
  EXPECT_EQ(graceful.grace_ends, WallTime(900s));
  EXPECT_FALSE(graceful.removed);
  EXPECT_TRUE(PodWithMetadata(TimeField(9, 900) + Number(10, 0)).removed);
  EXPECT_FALSE(PodWithMetadata(TimeField(9, 900)).removed);
  EXPECT_TRUE(PodWith(Field(1, "Failed")).finished && PodWith(Field(1, "Succeeded")).finished);
  EXPECT_FALSE(PodWith(Field(1, "Running")).finished);
}

TEST(Decode, AnAbsurdTerminationGraceDoesNotWrapIntoThePast) {
  constexpr int64_t kWraps = int64_t{1} << 32U;
  EXPECT_GE(PodWithMetadata(TimeField(9, kWraps + 900)).grace_ends, WallTime((kWraps - 1) * 1s));
}

TEST(Decode, SumsUpAPodsConditions) {
  EXPECT_FALSE(PodWith("").terminating);
  EXPECT_EQ(PodWith(PodCondition("Ready", "True")).ready, ConditionStatus::kTrue);
  EXPECT_TRUE(PodWith(PodCondition("Ready", "False", "NodeUnreachable")).marked_by_us);
  EXPECT_FALSE(PodWith(PodCondition("Ready", "True", "NodeUnreachable")).marked_by_us);
  EXPECT_FALSE(PodWith(PodCondition("Ready", "False", "ContainersNotReady")).marked_by_us);
  EXPECT_TRUE(PodWith(PodCondition("ContainersReady", "True")).containers_ready);
  EXPECT_FALSE(PodWith(PodCondition("ContainersReady", "False")).containers_ready);
  EXPECT_EQ(PodWith(PodCondition("PodScheduled", "True")).bound, WallTime(200s));
  EXPECT_EQ(PodWith(PodCondition("PodScheduled", "False")).bound, WallTime(100s));

  const Pod preempted = PodWith(PodCondition("DisruptionTarget", "True", "PreemptionByScheduler"));
  EXPECT_TRUE(preempted.disruption_target && !preempted.taint_eviction_target);
  EXPECT_TRUE(PodWith(PodCondition("DisruptionTarget", "True", "DeletionByTaintManager"))
                  .taint_eviction_target);
  EXPECT_FALSE(PodWith(PodCondition("DisruptionTarget", "False", "DeletionByTaintManager"))
                   .taint_eviction_target);

  const std::string gates = Field(28, Field(1, "a")) + Field(28, Field(1, "b"));
  const std::string a = PodCondition("a", "True");
  EXPECT_FALSE(PodWith(a, gates).readiness_gates_pass);
  EXPECT_FALSE(PodWith(a + PodCondition("b", "False"), gates).readiness_gates_pass);
  EXPECT_TRUE(PodWith(a + PodCondition("b", "True"), gates).readiness_gates_pass);
}

TEST(Decode, RefusesWhatIsMalformedOrHasNoIdentity) {
  const std::string whole = Meta("n", "u", "7");
  std::vector<std::string> inputs = {Meta("", "u", "7"),
                                     Meta("n", "", "7"),
                                     Meta("n", "u", ""),
                                     whole + "\x0f",
                                     whole + std::string(11, '\xff'),
                                     Meta("n", "u", "7", Field(8, "\x08")),
                                     "<html>"};
  for (size_t size = 0; size < whole.size(); ++size) inputs.push_back(whole.substr(0, size));
  for (const std::string& input : inputs) {
    for (const absl::Status& status :
         {Decode<Node>(input).status(), Decode<Lease>(input).status(), Decode<Pod>(input).status(),
          Decode<ConfigMap>(input).status(), Unwrap(input).status()}) {
      EXPECT_TRUE(absl::IsDataLoss(status)) << testing::PrintToString(input);
    }
  }
  EXPECT_EQ(DecodeVersion(Meta("", "", "7")).value(), "7");  // a bookmark
  EXPECT_FALSE(DecodeVersion(Meta("n", "u", "")).ok());
}

// What a reader gives for a stream that arrives in two parts, and then its error.
std::string Watched(std::string_view stream, size_t split = 0) {
  std::string result;
  WatchReader reader;
  for (const std::string_view part : {stream.substr(0, split), stream.substr(split)}) {
    const absl::Status status = reader.Feed(part, [&](const WatchEvent& event) {
      result += fmt::format("{}:{} ", static_cast<int>(event.type), event.object.substr(0, 9));
      return absl::OkStatus();
    });
    if (!status.ok()) return result += Message(status);
  }
  return result;
}

std::string Listed(std::string_view stream, size_t split = 0) {
  std::string result;
  ListReader reader;
  for (const std::string_view part : {stream.substr(0, split), stream.substr(split)}) {
    const absl::Status status = reader.Feed(part, [&](std::string_view item) {
      result += fmt::format("{} ", item.size());
      return absl::OkStatus();
    });
    if (!status.ok()) return result += Message(status);
  }
  if (const absl::Status status = reader.Finish(); !status.ok()) return result += Message(status);
  return fmt::format("{}at {} next {}", result, reader.version(), reader.next_page());
}

TEST(Framing, GivesTheSameWhereverAStreamIsSplit) {
  const std::string watch =
      encode::Frame("ADDED", "a") + encode::Frame("MODIFIED", std::string(300, 'b')) +
      encode::Frame("DELETED", "c") + encode::Frame("BOOKMARK", "d") + encode::Frame("ERROR", "e");
  for (size_t split = 0; split <= watch.size(); ++split)
    EXPECT_EQ(Watched(watch, split), "0:a 0:bbbbbbbbb 1:c 2:d 3:e ") << split;
  const std::string page = encode::Page("9", {"a", std::string(300, 'b'), ""}, "token");
  for (size_t split = 0; split <= page.size(); ++split)
    EXPECT_EQ(Listed(page, split), "1 300 0 at 9 next token") << split;
}

TEST(Framing, NeverTakesPartOfAPageForTheWhole) {
  const std::string page = encode::Page("9", {"a", "bb"});
  constexpr size_t kAfterTheList = 4;  // the envelope's last two fields, which are empty
  for (size_t size = 0; size < page.size() - kAfterTheList; ++size)
    EXPECT_EQ(Listed(page.substr(0, size)).find("at 9"), std::string::npos) << size;
  EXPECT_EQ(Listed(encode::Page("9", {})), "at 9 next ");
  EXPECT_EQ(Listed(encode::Page("", {})), "a list lacks its version");
}

TEST(Framing, RefusesAnOversizedObjectFromItsHeaderAlone) {
  const auto item_header = [](size_t size) {
    return std::string("k8s\0\x12", 5) + encode::Varint(2 * size) + "\x12" + encode::Varint(size);
  };
  const std::string refusal = "an object of 16777217 bytes is over the limit of 16777216";
  EXPECT_EQ(Watched(encode::FrameLength(kMaxObjectBytes)), "");
  EXPECT_EQ(Watched(encode::FrameLength(kMaxObjectBytes + 1)), refusal);
  EXPECT_EQ(Listed(item_header(kMaxObjectBytes + 1)), refusal);
  EXPECT_EQ(Listed(encode::Page("9", {std::string(kMaxObjectBytes, 'a'), "b"}), 1000),
            "16777216 1 at 9 next ");
}

TEST(Framing, NamesWhatIsWrongWithAStream) {
  const std::string magic("k8s\0", 4);
  EXPECT_EQ(Watched(encode::Frame("ADDED", "a") + encode::Frame("NEW\n", "b")),
            "0:a a watch event has the unknown type " + Quoted("NEW\n"));
  EXPECT_EQ(Watched(encode::FrameLength(0)), "an object lacks the Kubernetes protobuf prefix");
  EXPECT_TRUE(Watched(encode::FrameLength(2) + "\x0a\x7f").starts_with("malformed stream"));
  EXPECT_EQ(Listed(R"({"kind":"NodeList"})"), "a list lacks the Kubernetes protobuf prefix");
  EXPECT_EQ(Listed(magic + Number(1, 1)), "a list has a field of an unknown shape");
  EXPECT_EQ(Listed(magic + "\x12\x02" + Field(2, "abc")), "an item runs past the end of its list");
  EXPECT_TRUE(Listed(magic + std::string(11, '\xff')).starts_with("malformed stream"));
}

}  // namespace
}  // namespace nlc::kube
