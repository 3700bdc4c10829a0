#include <array>

#include "cli/commands/commands.h"
#include "cli/options/config.h"
#include "cli/options/values.h"
#include "cli/terminal/console.h"
#include "harness/catalog/case_file.h"
#include "harness/gate/baseline.h"
#include "harness/gate/verdict.h"

namespace conform {

int schema_command(const Arguments& arguments) {
  const std::array schemas{config_shape().schema, baseline_shape().schema, case_file_shape().schema,
                           report_schema()};
  print(schemas.at(parse_choice(arguments.subjects.front(), {"config", "baseline", "cases", "report"}))
            .dump(2) +
        "\n");
  return kExitPassed;
}

}  // namespace conform
