// The whole cluster on one screen, with a command for each problem.

#ifndef NLC_API_ANSWERS_STATUS_MESSAGE_H_
#define NLC_API_ANSWERS_STATUS_MESSAGE_H_

#include "api/answers/messages.h"
#include "api/answers/survey.h"
#include "nodelifecycle/v1/service.pb.h"

namespace nlc::api {

v1::GetStatusResponse PresentStatus(const Survey& survey);

}  // namespace nlc::api

#endif  // NLC_API_ANSWERS_STATUS_MESSAGE_H_
