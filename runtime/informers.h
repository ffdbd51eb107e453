// The caches, each of which passes its news on to the controller. The answers to our own
// requests go through them too, so that the controller has one source of truth.

#ifndef NLC_RUNTIME_INFORMERS_H_
#define NLC_RUNTIME_INFORMERS_H_

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "controller/action.h"
#include "informer/informer.h"
#include "runtime/core.h"
#include "runtime/requests.h"

namespace nlc::runtime {

informer::Pace WatchPace(model::FlagGrace grace);

class Informers {
 public:
  // `on_listed` is called after each list of any of them.
  Informers(Scheduler& scheduler, kube::Client& client, Core& core,
            const controller::Settings& settings, const Home& home,
            std::function<void()> on_listed);

  // Takes the body of a successful answer.
  absl::Status Absorb(const controller::Request& request, std::string_view body);
  // Takes the news that a read found nothing.
  void AbsorbAbsence(const controller::Request& request);
  void Relist(const controller::Relists& relists);
  void OnEtcdRestored();

  bool has_nodes_and_leases() const { return nodes_.stats().loaded && leases_.stats().loaded; }
  std::vector<kube::CacheStats> stats() const {
    return {nodes_.stats(), leases_.stats(), pods_.stats(), control_.stats()};
  }

 private:
  informer::ListHooks HooksFor(controller::Cache cache);
  void OnWatchBehind(controller::Cache cache);

  Core& core_;
  const std::function<void()> on_listed_;
  informer::Informer<kube::Node> nodes_;
  informer::Informer<kube::Lease> leases_;
  informer::Informer<kube::ConfigMap> control_;
  informer::Informer<kube::Pod> pods_;
  std::optional<informer::Informer<kube::ConfigMap>> findings_;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_INFORMERS_H_
