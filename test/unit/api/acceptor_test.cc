#include "api/server/acceptor.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <atomic>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "base/shedding.h"
#include "test/harness/wait.h"

namespace nlc::api {
namespace {

class AcceptorTest : public testing::Test {
 protected:
  static constexpr int kMost = 4;

  AcceptorTest() {
    getrlimit(RLIMIT_NOFILE, &limit_);
    acceptor_.Start([this](const Listener&, UniqueFd connection) {
      const MutexLock lock(mutex_);
      accepted_.push_back(std::move(connection));
      ++admitted_;
    });
  }
  ~AcceptorTest() override { setrlimit(RLIMIT_NOFILE, &limit_); }

  // As probes do, with a connection to each node.
  void UseDescriptorsBelow(int number) {
    while (others_.empty() || others_.back().get() < number - 1) {
      ASSERT_TRUE(others_.emplace_back(open("/dev/null", O_RDONLY | O_CLOEXEC)).valid());
    }
  }

  bool AdmitsAClient() {
    const int admitted = admitted_;
    const uint64_t shed = ShedCount(ShedReason::kGrpcConnections);
    const UniqueFd& client = others_.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    EXPECT_EQ(connect(client.get(), reinterpret_cast<sockaddr*>(&address_), sizeof address_), 0);
    harness::WaitFor("the acceptor", [&] {
      return admitted_ > admitted || ShedCount(ShedReason::kGrpcConnections) > shed;
    });
    return admitted_ > admitted;
  }

  // As gRPC does, without a word to the acceptor. Another file then takes the descriptor.
  void CloseOneConnection() {
    const MutexLock lock(mutex_);
    accepted_.pop_back();
    others_.emplace_back(open("/dev/null", O_RDONLY | O_CLOEXEC));
  }

  rlimit limit_{};

 private:
  std::vector<Listener> OnLoopback() {
    std::vector<Listener> listeners;
    address_.sin_port = htons(listeners.emplace_back(Listen("127.0.0.1:0").value()).port);
    return listeners;
  }

  sockaddr_in address_{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  std::vector<UniqueFd> others_;
  Mutex mutex_;
  std::vector<UniqueFd> accepted_ ABSL_GUARDED_BY(mutex_);
  std::atomic<int> admitted_ = 0;
  Acceptor acceptor_{OnLoopback(), kMost};
};

TEST_F(AcceptorTest, CountsItsOwnConnectionsAndNoOtherDescriptors) {
  UseDescriptorsBelow(20 * kMost);
  for (int client = 0; client < kMost; ++client) EXPECT_TRUE(AdmitsAClient());
  EXPECT_FALSE(AdmitsAClient());

  CloseOneConnection();
  EXPECT_TRUE(harness::Eventually([&] { return AdmitsAClient(); }, 2s));
  EXPECT_FALSE(AdmitsAClient());
}

TEST_F(AcceptorTest, AdmitsAClientWhenProbesHaveEveryDescriptorThatTheyMay) {
  const rlimit low{256, limit_.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
  UseDescriptorsBelow(DescriptorShares::Now().ceiling);
  EXPECT_TRUE(AdmitsAClient());
}

}  // namespace
}  // namespace nlc::api
