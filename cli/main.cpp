#include <algorithm>
#include <exception>

#include "cli/commands/commands.h"
#include "cli/commands/output_folder.h"
#include "cli/options/arguments.h"
#include "cli/terminal/console.h"
#include "harness/base/errors.h"
#include "harness/gate/verdict.h"

namespace conform {
namespace {

int dispatch(const Arguments& arguments) {
  switch (arguments.subcommand) {
    case Subcommand::run:
      return run_command(arguments);
    case Subcommand::list:
      return list_command(arguments);
    case Subcommand::explain:
      return explain_command(arguments);
    case Subcommand::doctor:
      return doctor_command(arguments);
    case Subcommand::report:
      return report_command(arguments);
    case Subcommand::baseline:
      return baseline_command(arguments);
    case Subcommand::merge:
      return merge_command(arguments);
    case Subcommand::compare:
      return compare_command(arguments);
    case Subcommand::schema:
      return schema_command(arguments);
    case Subcommand::record:
      return record_command(arguments);
    case Subcommand::next:
      return next_command(arguments);
    case Subcommand::skeleton:
      return new_command(arguments);
    case Subcommand::shadow:
      return shadow_command(arguments);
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
    const int code = arguments ? conform::dispatch(*arguments) : conform::kExitPassed;
    if (conform::stream_failure().empty()) {
      return code;
    }
    conform::print_error(conform::stream_failure());
    return code == conform::kExitPassed ? conform::kExitIncomplete : code;
  } catch (const conform::InputError& error) {
    conform::print_error(error.what());
    return conform::kExitBadInput;
  } catch (const std::exception& error) {
    conform::print_error(error.what());
    return conform::kExitIncomplete;
  }
}
