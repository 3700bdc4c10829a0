#include <algorithm>
#include <exception>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output_folder.h"
#include "harness/model/errors.h"
#include "harness/model/verdict.h"

namespace conform {
namespace {

int dispatch(const Arguments& arguments) {
  switch (arguments.verb) {
    case Verb::run:
      return run_command(arguments);
    case Verb::list:
      return list_command(arguments);
    case Verb::explain:
      return explain_command(arguments);
    case Verb::doctor:
      return doctor_command(arguments);
    case Verb::report:
      return report_command(arguments);
    case Verb::baseline:
      return baseline_command(arguments);
    case Verb::merge:
      return merge_command(arguments);
    case Verb::compare:
      return compare_command(arguments);
    case Verb::record:
      return record_command(arguments);
  }
  return kExitBadInput;
}

std::optional<Arguments> read_arguments(int count, const char* const* words) {
  try {
    return parse_arguments(count, words);
  } catch (const InputError&) {
    clear_reports_of({words + std::min(count, 1), words + count});
    throw;
  }
}

}  // namespace
}  // namespace conform

int main(int argc, char** argv) {
  conform::guard_standard_streams();
  try {
    const std::optional<conform::Arguments> arguments = conform::read_arguments(argc, argv);
    return arguments ? conform::dispatch(*arguments) : conform::kExitPassed;
  } catch (const conform::InputError& error) {
    conform::print_error(error.what());
    return conform::kExitBadInput;
  } catch (const std::exception& error) {
    conform::print_error(error.what());
    return conform::kExitIncomplete;
  }
}
