#include "harness/supervisor/ranks.h"

#include <algorithm>

#include "harness/base/text.h"
#include "harness/protocol/protocol.h"

namespace conform {
namespace {

/// The error of one rank may only be the echo of the other's death, which is then about to show.
constexpr double kSecondsForPeer = 1;

using Results = std::array<std::optional<Result>, std::tuple_size_v<Ranks>>;

int weight(const std::optional<Result>& result) {
  using enum Outcome;
  constexpr std::array kRising = {pass, skipped, unsupported, error, fail, timeout, crash};
  return result ? static_cast<int>(std::ranges::find(kRising, result->outcome) - kRising.begin()) : -1;
}

/// Ranks skip together; any other ending may strand the peer.
bool ends_case(const std::optional<Result>& result) {
  return result && result->outcome != Outcome::pass && result->outcome != Outcome::skipped;
}

std::string name_of_rank(size_t rank) { return "rank " + std::to_string(rank); }

void begin_all(Ranks& ranks, const PlannedCase& planned, CaseRequest request) {
  const std::string store = ranks.front()->process().pipes().folder() / protocol::kScratch / "store";
  const auto multi_device = request.capabilities.find("multi_device");
  const bool two_devices = multi_device != request.capabilities.end() && multi_device->second;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    request.more_parameters.update({{"rank", rank},
                                    {"ranks", ranks.size()},
                                    {"store", store},
                                    {"on", rank > 0 && two_devices ? "second" : "first"}});
    ranks[rank]->begin(planned, request);
  }
}

template <typename Action>
Result result_or_loss(const PlannedCase& planned, const Action& action) {
  try {
    return action();
  } catch (const ProcessLost& lost) {
    Result result = blank_result(planned);
    blame(result, lost);
    return result;
  }
}

/// The results that came before the deadline, or soon after the first that ends the case.
Results await_results(EventLoop& loop, Ranks& ranks, const PlannedCase& planned, double seconds) {
  Results results;
  const Clock::time_point start = Clock::now();
  Clock::time_point deadline = after_seconds(seconds);
  size_t ready = 0;
  const auto one_is_ready = [&] {
    loop.throw_if_interrupted();
    for (ready = 0; ready < ranks.size(); ++ready) {
      if (!results[ready] && ranks[ready]->process().is_ready()) {
        return true;
      }
    }
    return false;
  };
  const auto is_in_time = [&] {
    while (!loop.wait_until(deadline, one_is_ready)) {
      const double left = std::max(ranks.front()->process().seconds_left(seconds, start),
                                   ranks.back()->process().seconds_left(seconds, start));
      if (left <= 0 || std::ranges::any_of(results, ends_case)) {
        return false;
      }
      deadline = after_seconds(left);
    }
    return true;
  };
  for (size_t left = ranks.size(); left > 0 && is_in_time(); --left) {
    results[ready] = result_or_loss(planned, [&] { return ranks[ready]->finish(planned); });
    if (ends_case(results[ready])) {
      deadline = std::min(deadline, after_seconds(kSecondsForPeer));
    }
  }
  return results;
}

/// Ends the first rank that has no result, and says where its peer was.
void time_out(Ranks& ranks, Results& results, const PlannedCase& planned, double seconds) {
  const size_t rank = results.front() ? 1 : 0;
  const size_t peer = 1 - rank;
  const std::string where = results[peer]
                                ? " had finished"
                                : " was waiting too, at: " + printable(ranks[peer]->process().pipes().step());
  results[rank] = result_or_loss(
      planned, [&]() -> Result { ranks[rank]->process().lose_to_deadline("answer", seconds); });
  results[rank]->evidence.hint = name_of_rank(peer) + where;
}

/// Both are asked first, since one's exit may wait for the other's.
void judge_exits(Ranks& ranks, Results& results, bool orderly) {
  for (const auto& worker : ranks) {
    worker->ask_to_quit(orderly);
  }
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    if (const std::optional<ProcessLost> bad = ranks[rank]->await_exit(); bad && orderly) {
      blame(results[rank].value(), at_exit(*bad), " at exit");
    }
  }
}

}  // namespace

Result run_on_ranks(EventLoop& loop, Ranks& ranks, const PlannedCase& planned, const CaseRequest& request) {
  const Clock::time_point start = Clock::now();
  const double seconds = ranks.front()->seconds_allowed(*planned.definition);
  begin_all(ranks, planned, request);
  Results results = await_results(loop, ranks, planned, seconds);
  if (std::ranges::none_of(results, ends_case)) {
    if (results.front() && results.back()) {
      judge_exits(ranks, results, planned.definition->judges_exit);
    } else {
      time_out(ranks, results, planned, seconds);
    }
  }

  const auto rank = static_cast<size_t>(std::ranges::max_element(results, {}, weight) - results.begin());
  Result result = results[rank].value();
  result.checks += results[1 - rank] ? results[1 - rank]->checks : 0;
  result.seconds = seconds_since(start);
  if (is_fault(result.outcome) || result.outcome == Outcome::error) {
    result.message = name_of_rank(rank) + ": " + result.message;
    result.evidence.step =
        name_of_rank(rank) + (result.evidence.step.empty() ? "" : ": ") + result.evidence.step;
  }
  return result;
}

}  // namespace conform
