// Turns workloads, and what a forecast makes of them, into messages. Only an operator gets them.

#ifndef NLC_API_ANSWERS_WORKLOAD_MESSAGES_H_
#define NLC_API_ANSWERS_WORKLOAD_MESSAGES_H_

#include <string_view>
#include <vector>

#include "api/answers/messages.h"
#include "api/answers/survey.h"
#include "model/forecast.h"
#include "model/workloads.h"
#include "nodelifecycle/v1/service.pb.h"

namespace nlc::api {

// A forecast that may be made, and the cluster as it was then.
struct AcceptedForecast {
  model::Forecaster::Question question;
  Survey survey;
};

std::vector<model::Workload> HurtWorkloads(const Survey& survey);
// With how it fares, and its next action.
v1::Workload PresentWorkload(const model::Workload& workload, const Survey& survey);
// Of every namespace, if none is given.
v1::ListWorkloadsResponse PresentWorkloads(const Survey& survey, std::string_view name_space);
v1::ForecastResponse PresentForecast(const AcceptedForecast& asked, const model::Future& future);

}  // namespace nlc::api

#endif  // NLC_API_ANSWERS_WORKLOAD_MESSAGES_H_
