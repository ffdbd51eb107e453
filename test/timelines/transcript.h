// Puts a simulation's timeline and a replica's snapshots into few words.

#ifndef NLC_TEST_TIMELINES_TRANSCRIPT_H_
#define NLC_TEST_TIMELINES_TRANSCRIPT_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "test/sim/process.h"
#include "test/sim/world.h"

namespace nlc::timelines {

// Every change that the script did not make itself, and each Event, log line or renewal that
// contains one of `shown`. Objects to which the same thing happened at the same time share a line.
std::vector<std::string> Transcribe(std::span<const sim::Line> lines,
                                    const std::vector<std::string>& shown, bool with_times);

// What lies ahead of a node, and what stands in the way.
std::vector<std::string> Explain(const sim::Process& replica, std::string_view node);

std::vector<std::string> DescribeDowntime(const sim::Process& replica, const sim::World& world);
std::vector<std::string> DescribeZones(const sim::Process& replica);

// Throws if `group` is not one of writes, outages, rivals, comparisons and lateness.
std::vector<std::string> DescribeCounts(const sim::Process& replica, std::string_view group);

}  // namespace nlc::timelines

#endif  // NLC_TEST_TIMELINES_TRANSCRIPT_H_
