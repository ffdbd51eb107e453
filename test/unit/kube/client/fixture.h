// A real Client on manual time, whose requests wait until the test answers them.

#ifndef NLC_TEST_UNIT_KUBE_CLIENT_FIXTURE_H_
#define NLC_TEST_UNIT_KUBE_CLIENT_FIXTURE_H_

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kube/client/client.h"
#include "test/unit/base/manual_scheduler.h"
#include "test/unit/kube/client/encode.h"

namespace nlc {

// A request as the server sees it. It stays readable after it has ended or been cancelled.
struct HeldRequest {
  bool open() const { return receiver != nullptr; }
  bool Has(std::string_view text) const { return http.target.find(text) != std::string::npos; }

  void Head(const kube::HttpHead& head) const {
    if (open()) receiver->OnHead(head);
  }
  void Accept() const { Head({.code = 200, .content_type = std::string(http.accept)}); }
  void Data(std::string_view data) const {
    if (open()) receiver->OnData(data);
  }
  void End(const absl::Status& status = absl::OkStatus()) {
    if (open()) std::exchange(receiver, nullptr)->OnEnd(status);
  }
  void Answer(const kube::HttpHead& head, std::string_view body) {
    Head(head);
    Data(body);
    End();
  }
  void Succeed(std::string_view body) {
    Answer({.code = 200, .content_type = std::string(http.accept)}, body);
  }
  void Fail(int code, Duration retry_after = 0s) {
    Answer({.code = code, .content_type = std::string(kube::kProtobuf), .retry_after = retry_after},
           encode::Envelope(encode::Status(code, "no")));
  }

  kube::HttpRequest http;
  kube::Receiver* receiver;
};

struct ClientFixture : testing::Test, kube::Transport {
  std::unique_ptr<kube::Exchange> Start(kube::HttpRequest http, kube::Receiver& receiver) override {
    struct Canceller : kube::Exchange {
      explicit Canceller(HeldRequest& held) : request(held) {}
      ~Canceller() override { request.receiver = nullptr; }
      HeldRequest& request;
    };
    requests.push_back(std::make_unique<HeldRequest>(HeldRequest{std::move(http), &receiver}));
    return std::make_unique<Canceller>(*requests.back());
  }

  // Fires each timer at its own time.
  void RunFor(Duration duration) {
    const Instant end = time.Now() + duration;
    while (time.NextTimer() <= end)
      time.Advance(std::max(time.NextTimer(), time.Now()) - time.Now());
    time.Advance(end - time.Now());
  }

  HeldRequest* FindOpen(std::string_view text = "") const {
    for (const auto& request : requests) {
      if (request->open() && request->Has(text)) return request.get();
    }
    return nullptr;
  }

  // The oldest open request whose URL has `text`. Time runs until there is one.
  HeldRequest& Await(std::string_view text = "") {
    const Instant limit = time.Now() + 1min;
    while (FindOpen(text) == nullptr) {
      if (time.NextTimer() > limit) throw std::runtime_error("no request for " + std::string(text));
      RunFor(std::max(time.NextTimer(), time.Now()) - time.Now());
    }
    return *FindOpen(text);
  }

  Duration elapsed() const { return time.Now().time_since_epoch(); }

  ManualScheduler time;
  std::vector<std::unique_ptr<HeldRequest>> requests;
  kube::WriteGate gate{/*dry_run=*/false};
  kube::Client client{time, *this, gate, {.qps = 10, .burst = 11}};
};

}  // namespace nlc

#endif  // NLC_TEST_UNIT_KUBE_CLIENT_FIXTURE_H_
