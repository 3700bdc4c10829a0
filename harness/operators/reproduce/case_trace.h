#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "harness/numerics/tolerances.h"
#include "harness/operators/execute/call_observer.h"

namespace conform {

/// Writes the operator calls of a contract case as a script, with only those that lead to its failure.
///
/// It sees nothing else, such as a change of stream, so the script must be run before it is trusted. It keeps
/// every tensor alive, so the case may behave otherwise. The script of a call in progress is published, for
/// the case that it kills the worker.
class CaseTrace : private CallObserver::Listener {
 public:
  CaseTrace() : observer_(*this, /*with_outputs=*/true) {}

  /// Of two host tensors that should have agreed.
  void note_difference(const at::Tensor& found, const at::Tensor& expected, Allowance allowance);
  /// Empty when the calls cannot be written, or are too many to read.
  std::string script(bool has_raised) const;

 private:
  using Memory = const void*;
  struct Statement {
    std::string text;  ///< Empty for one that cannot be written.
    std::set<Memory> reads;
    std::set<Memory> writes;
  };

  CallObserver::OnEnd begin(const at::RecordFunction& call) override;
  void end(Statement statement, const at::RecordFunction& call, bool raised);
  bool is_traced(const at::RecordFunction& call, const c10::FunctionSchema& schema) const;
  Statement statement_of(const at::RecordFunction& call, const c10::FunctionSchema& schema);
  std::string name_of_tensor(const at::Tensor& tensor, Statement& user);
  std::string add_name(const at::Tensor& tensor);
  std::string script_ending_in(const Statement& last, const std::string& options = "") const;

  mutable std::recursive_mutex mutex_;
  std::vector<Statement> statements_;
  std::vector<std::pair<at::Tensor, std::string>> named_;
  std::string of_exception_;
  std::string of_difference_;
  CallObserver observer_;
};

}  // namespace conform
