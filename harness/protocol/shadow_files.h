#pragma once

#include <array>

#include "harness/protocol/messages.h"
#include "harness/results/shadow.h"

/// What `shadow` and the program that it checks agree on. They share a worker's folder, with the files below
/// in place of its pipes, so that nothing is lost when the program dies.
namespace conform::protocol {

inline constexpr const char* kShadowSettings = "settings";  ///< JSON of ShadowSettings.
/// A message on each line: Loaded or Failed, Hello, and those below.
inline constexpr const char* kShadowLog = "log";
inline constexpr const char* kShadowPage = "page";  ///< File of sizeof(ShadowPage) zeros, which it maps.
inline constexpr const char* kShadowSummary = "summary";  ///< JSON of ShadowSummary, replaced now and then.
/// Made by the first process with a call to check. No other is checked.
inline constexpr const char* kShadowClaim = "claimed";

/// The file with the values of a finding's script.
inline std::string script_data_file(size_t operator_number, size_t finding) {
  return "data-" + std::to_string(operator_number) + "-" + std::to_string(finding);
}

#define CONFORM_MESSAGE NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

/// Which calls are checked. An empty list allows all.
struct CallChoice {
  std::vector<std::pair<int64_t, int64_t>> steps;  ///< The first and the last of each range.
  std::vector<std::string> modules;
  std::vector<std::string> operators;

  bool is_all() const { return steps.empty() && modules.empty() && operators.empty(); }
};
CONFORM_MESSAGE(CallChoice, steps, modules, operators)

struct ShadowSettings {
  Configure worker;
  RunsOn runs_on = RunsOn::unknown;
  CallChoice choice;
  bool drift = true;
  std::vector<nlohmann::json> policies;
  /// By operator: the parameters of its case that name a twin.
  std::map<std::string, nlohmann::json> twins;
};
CONFORM_MESSAGE(ShadowSettings, worker, runs_on, choice, drift, policies, twins)

/// All that is known of an overload but its counts. A later one with the same number replaces it.
struct ShadowedOperator {
  static constexpr const char* kType = "operator";
  size_t number = 0;
  Result result;
};
CONFORM_MESSAGE(ShadowedOperator, number, result)

/// Says where the program runs. The operators before it are void.
struct ShadowBegins {
  static constexpr const char* kType = "begins";
  RunsOn runs_on = RunsOn::unknown;
};
CONFORM_MESSAGE(ShadowBegins, runs_on)

struct ShadowNote {
  static constexpr const char* kType = "note";
  std::string text;
  bool ends_checks = false;
};
CONFORM_MESSAGE(ShadowNote, text, ends_checks)

#undef CONFORM_MESSAGE

struct ShadowPage {
  static constexpr size_t kMostOperators = 8192;
  static constexpr size_t kMostFindings = 4;
  using Text = std::array<char, 512>;  ///< Ends at the first zero byte.

  struct Counts {
    int64_t uses;
    int64_t checked;
    int64_t refused;
    int64_t computing;
    int64_t fell_back;
    int64_t nanoseconds;  ///< Spent in checking.
    std::array<int64_t, kMostFindings> wrong;
  };

  int64_t pid;
  int64_t calls;
  int64_t step;
  int64_t has_stopped;

  // The latest call. The step page says whether it has ended.
  int64_t backward;
  Text op;
  Text module;
  Text source;
  Text call;

  std::array<Counts, kMostOperators> operators;
};

}  // namespace conform::protocol
