// The input is four bytes that say how to cut a stream into chunks, and then the stream. It is read
// as a watch and as a list, and the cutting must make no difference to either.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "kube/client/framing.h"

namespace nlc::kube {
namespace {

constexpr size_t kChunkSizes = 4;

using Chunks = std::vector<std::string_view>;
using Results = std::vector<std::string>;  // all that a reader gave, and then how it ended

Chunks Cut(std::string_view stream, std::string_view sizes) {
  Chunks chunks;
  while (!stream.empty()) {
    const size_t size = 1U + static_cast<unsigned char>(sizes[chunks.size() % sizes.size()]);
    chunks.push_back(stream.substr(0, size));
    stream.remove_prefix(chunks.back().size());
  }
  return chunks;
}

std::string Ending(const absl::Status& status) {
  if (!status.ok() && !absl::IsDataLoss(status)) std::abort();
  return std::string(Message(status));
}

Results ReadWatch(const Chunks& chunks) {
  Results results;
  WatchReader reader;
  absl::Status status;
  for (size_t i = 0; i < chunks.size() && status.ok(); ++i) {
    status = reader.Feed(chunks[i], [&](const WatchEvent& event) {
      results.emplace_back(event.object).push_back(static_cast<char>(event.type));
      return absl::OkStatus();
    });
  }
  results.push_back(Ending(status));
  return results;
}

Results ReadList(const Chunks& chunks) {
  Results results;
  ListReader reader;
  absl::Status status;
  for (size_t i = 0; i < chunks.size() && status.ok(); ++i) {
    status = reader.Feed(chunks[i], [&](std::string_view item) {
      results.emplace_back(item);
      return absl::OkStatus();
    });
  }
  status.Update(reader.Finish());
  results.insert(results.end(), {reader.version(), reader.next_page(), Ending(status)});
  return results;
}

void FuzzFrames(std::string_view input) {
  if (input.size() < kChunkSizes) return;
  const Chunks whole = {input.substr(kChunkSizes)};
  const Chunks cut = Cut(whole.front(), input.substr(0, kChunkSizes));
  if (ReadWatch(whole) != ReadWatch(cut) || ReadList(whole) != ReadList(cut)) std::abort();
}

}  // namespace
}  // namespace nlc::kube

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  nlc::kube::FuzzFrames({reinterpret_cast<const char*>(data), size});
  return 0;
}
