#include <exception>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/console.h"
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
  }
  return kExitBadInput;
}

}  // namespace
}  // namespace conform

int main(int argc, char** argv) {
  conform::guard_standard_streams();
  try {
    const std::optional<conform::Arguments> arguments = conform::parse_arguments(argc, argv);
    return arguments ? conform::dispatch(*arguments) : conform::kExitPassed;
  } catch (const conform::InputError& error) {
    conform::print_error(error.what());
    return conform::kExitBadInput;
  } catch (const std::exception& error) {
    conform::print_error(error.what());
    return conform::kExitIncomplete;
  }
}
