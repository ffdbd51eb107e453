// The phrases that the views share. Times are relative to the answering replica's clock.

#ifndef NLC_CMD_NLCTL_WORDS_H_
#define NLC_CMD_NLCTL_WORDS_H_

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "cmd/nlctl/table.h"
#include "nodelifecycle/v1/resources.pb.h"

namespace nlc::nlctl {

namespace v1 = nodelifecycle::v1;

using google::protobuf::Timestamp;
using Lines = std::vector<std::string>;

Duration ToDuration(const google::protobuf::Duration& duration);
Duration Between(const Timestamp& from, const Timestamp& to);

// "NOT_READY" as "NotReady".
std::string CamelCase(const std::string& name);
// "ZONE_QUEUE" as "zone queue".
std::string Words(const std::string& name);
std::string OrNone(const std::string& text);
// "1 pod", "2 pods".
std::string Count(int count, std::string_view noun);
// Leaves out the parts that are empty.
std::string Join(Lines parts, std::string_view separator);
// "a, b, c and 4 more", where `names` are the first of `count`.
std::string Some(const google::protobuf::RepeatedPtrField<std::string>& names, int count);

// "5s ago".
std::string Ago(const Timestamp& time, const v1::Replica& replica);
// "now" or "in 5s".
std::string When(const Timestamp& time, const v1::Replica& replica);
// What follows a deed that the obstacle holds back: "once the node's pause ends".
std::string_view ProvisoOf(v1::Action::Obstacle obstacle);
// "evict pods in 5s, after a fresh grace period".
std::string ActionCell(const v1::Action& action, const v1::Replica& replica);
// "in 5s", "never" or "held back".
std::string ActionTime(const v1::Action& action, const v1::Replica& replica);
// Who answered, whether it leads, and how fresh its view is.
std::string DescribeReplica(const v1::Replica& replica);

Row Cells(std::initializer_list<std::string> texts);
Row Widen(Row row, bool wide, std::initializer_list<std::string> more);
// Appends a sentence as lines that fit a terminal beside the labels, aligned after `prefix`.
void Wrap(std::string_view prefix, const std::string& sentence, Lines& lines);
// Adds the lines that are not empty, with the label beside the first.
void AddField(Table& table, std::string label, const Lines& lines, Colour colour = Colour::kNone);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_WORDS_H_
