#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/catalog/plan.h"
#include "harness/protocol/messages.h"
#include "harness/results/skip_rules.h"

/// Readers of what hosts send. A host shares its memory with the backend, so nothing in an answer is taken
/// on trust: text comes back printable and bounded, and nonsense comes back empty.
namespace conform {

/// The object on a line, or null.
nlohmann::json parse_answer(std::string_view line);

void sanitize(protocol::Hello& answer);
void sanitize(protocol::Failed& answer);
void sanitize(protocol::Forked& answer);
void sanitize(protocol::RecordProgress& answer);
void sanitize(protocol::Loaded& answer);
void sanitize(protocol::Kernels& answer);

/// The answer, sanitized. A CaseResult is left to `result_in`.
template <typename Answer>
std::optional<Answer> read_answer(const nlohmann::json& json) {
  std::optional<Answer> answer = protocol::decode<Answer>(json);
  if constexpr (requires { sanitize(*answer); }) {
    if (answer) {
      sanitize(*answer);
    }
  }
  return answer;
}

/// The result of `planned`, with only those fields from the answer that are a worker's to give.
/// An outcome that it has not earned becomes `error`.
std::optional<Result> result_in(const protocol::CaseResult& answer, const PlannedCase& planned);

}  // namespace conform
