// What an answer from the API server means: for the action that it answers, and for the server.

#ifndef NLC_RUNTIME_OUTCOMES_H_
#define NLC_RUNTIME_OUTCOMES_H_

#include "controller/action.h"
#include "kube/client/request.h"
#include "runtime/core.h"
#include "runtime/requests.h"

namespace nlc::runtime {

// `status` is the response's, or the failure to read its body.
controller::Outcome OutcomeOf(const controller::Request& request, const kube::Response& response,
                              const absl::Status& status, bool dry_run);

// Every request of this process, the election's too, is evidence about the API server.
void ReportHealth(const kube::Request& request, const kube::Response& response, const Home& home,
                  Core& core);

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_OUTCOMES_H_
