#pragma once

#include <nlohmann/json_fwd.hpp>
#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "harness/catalog/plan.h"
#include "harness/results/skip_rules.h"

/// Readers of what hosts send. A host shares its memory with the backend, so nothing in an answer is taken
/// on trust: text comes back printable and bounded, and nonsense comes back empty.
namespace conform {

/// The object on a line, or null.
nlohmann::json parse_answer(std::string_view line);

std::string text_at(const nlohmann::json& answer, const char* key);
bool flag_at(const nlohmann::json& answer, const char* key);
/// Zero unless "pid" could be the id of a host.
pid_t pid_in(const nlohmann::json& answer);

std::optional<RuntimeInfo> host_in(const nlohmann::json& answer);
std::optional<BackendInfo> backend_in(const nlohmann::json& answer);
std::vector<std::string> operators_in(const nlohmann::json& answer);
std::vector<std::string> files_in(const nlohmann::json& answer);

/// The result of `planned`, with only those fields from the answer that are a worker's to give.
/// An outcome that it has not earned becomes `error`.
std::optional<Result> result_in(const nlohmann::json& answer, const PlannedCase& planned);

}  // namespace conform
