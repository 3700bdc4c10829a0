#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "harness/base/names.h"

namespace conform {

enum class Level { must, should };
NLOHMANN_JSON_SERIALIZE_ENUM(Level, {{Level::must, "must"}, {Level::should, "should"}})

/// Each profile includes those before it.
enum class Profile { core, inference, training, full };
NLOHMANN_JSON_SERIALIZE_ENUM(Profile, {{Profile::core, "core"},
                                       {Profile::inference, "inference"},
                                       {Profile::training, "training"},
                                       {Profile::full, "full"}})

enum class Depth { quick, standard, deep };
NLOHMANN_JSON_SERIALIZE_ENUM(Depth,
                             {{Depth::quick, "quick"}, {Depth::standard, "standard"}, {Depth::deep, "deep"}})

/// The process that a case runs in.
enum class WorkerKind {
  shared,         ///< One that runs other cases too.
  fresh,          ///< Its own, with the device initialised.
  uninitialized,  ///< Its own, with the backend loaded and nothing else done.
  unloaded,       ///< Its own, with no backend. The probe may load it.
  ranks,          ///< Two uninitialized ones at once, each of which runs the probe.
};
NLOHMANN_JSON_SERIALIZE_ENUM(WorkerKind, {{WorkerKind::shared, "shared"},
                                          {WorkerKind::fresh, "fresh"},
                                          {WorkerKind::uninitialized, "uninitialized"},
                                          {WorkerKind::unloaded, "unloaded"},
                                          {WorkerKind::ranks, "ranks"}})

/// The devices that a case is about. Each includes those after it.
enum class AppliesTo { any_device, accelerators, privateuse1 };
NLOHMANN_JSON_SERIALIZE_ENUM(AppliesTo, {{AppliesTo::any_device, "any_device"},
                                         {AppliesTo::accelerators, "accelerators"},
                                         {AppliesTo::privateuse1, "privateuse1"}})

struct Requirement {
  std::string slug;
  std::string area;  ///< That of its first case.
  Level level = Level::must;
  Profile profile = Profile::full;  ///< The smallest profile that includes it.
  std::string statement;
  std::string why;        ///< What goes wrong for users when it does not hold.
  std::string symbol;     ///< The PyTorch symbol behind it.
  std::string advice;     ///< The usual cause and fix.
  std::string reference;  ///< The file that shows it, relative to reference_backend/. May be empty.
  bool optional = false;  ///< A backend may lack the feature, and keep its profiles.
  std::vector<std::string> needed_by;     ///< The frameworks that call it.
  std::vector<std::string> explained_by;  ///< The slugs of requirements whose failure makes it fail too.
  bool detects = false;                   ///< Its cases only find out whether a capability is there.
};

/// A C++ probe, or a function in a Python file.
struct ProbeName {
  std::string name;
  std::filesystem::path python_file;  ///< Absolute; empty for a C++ probe.

  bool is_python() const { return !python_file.empty(); }
};

/// One point of a declared case's matrix.
struct Case {
  std::string id;  ///< `area.name` or `area.name/key=value,key=value`.
  std::string area;
  std::string requirement;
  ProbeName probe;  ///< Has no name for the clean-exit case, which the supervisor judges.
  nlohmann::json parameters = nlohmann::json::object();

  /// The capability that this case settles: `pass` is present, `unsupported` absent, a fault broken.
  std::string provides;
  /// Ids of the cases that must pass first. Capabilities are resolved to the cases that provide them.
  std::vector<std::string> needs;
  /// Ids of cases that must have run first, whatever their outcome. The probe may ask about them: by
  /// capability, or by id where they provide none.
  std::vector<std::string> uses;

  Depth depth = Depth::quick;  ///< The least depth that includes it.
  std::string opt_in;          ///< `large`, `oom`, `multiprocess` or empty.
  WorkerKind worker = WorkerKind::shared;
  bool judges_exit = false;  ///< Its worker's exit is part of its result. Never with a shared worker.
  std::string about;         ///< `name`, `module` or `lazy_init`: skipped when the harness supplied that.
  AppliesTo applies_to = AppliesTo::any_device;
  /// By the name of a built-in device: how PyTorch itself is known to fail the case there.
  std::map<std::string, std::string> pytorch_fails;
  std::string torch_since;      ///< The first PyTorch that it applies to, as "2.13". May be empty.
  std::string torch_before;     ///< The first that it no longer applies to. May be empty.
  double timeout_scale = 1;     ///< Multiplies the deadline.
  bool alone = false;           ///< No other case may use the device meanwhile, whatever --jobs says.
  std::string skipped_because;  ///< The reason for which the config skips it. May be empty.

  std::string for_operators;  ///< `aten` or `vendor`: it is repeated for each such operator that has a case.
  std::string follows;        ///< Of such a repeat: the operator's own case, whose calls it is given.
  /// Of an operator or a bundled model: the smallest profile that needs it to run.
  std::optional<Profile> required_for;
};

/// The result of this case is how the workers exited. It is part of every plan unless skipped by name.
inline constexpr std::string_view kCleanExitCase = "process.clean_exit";

/// It fails when loading the backend has changed what the CPU computes.
inline constexpr std::string_view kOracleCase = "process.cpu_kernels_kept";

/// That of the results of `shadow`, which no case file has.
inline constexpr std::string_view kShadowArea = "shadow";

/// Checks of PyTorch itself, which never count against a vendor.
inline constexpr std::string_view kEnvironmentArea = "environment";

class OperatorPolicy;

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

/// Every known requirement and case, checked: names resolve, ids are unique and needs have no cycle.
struct Catalog {
  std::map<std::string, Requirement, std::less<>> requirements;
  std::vector<Case> cases;  ///< By area, then file name, then as written; repeats follow the `ops` area.
  std::unordered_map<std::string, size_t, TextHash, std::equal_to<>> case_index;
  std::map<std::string, std::string, std::less<>> providers;  ///< Capability to case id.
  std::vector<std::string> unloaded_sample_sets;              ///< Those whose cases are left out.
  std::map<std::string, size_t> workloads;                    ///< How many cases each has.
  std::vector<std::string> unread_files;  ///< Those that look like case files, and lack the extension.
  std::vector<std::shared_ptr<const OperatorPolicy>> exclusions;  ///< The policies that leave operators out.
  std::vector<nlohmann::json> policies;                           ///< All, as they are written.
  bool is_of_shadow = false;          ///< It has the cases of a shadowed program, and no others.
  bool has_shadowed_program = false;  ///< Those are of all the calls of a program that ended well.

  const Case* find(std::string_view id) const;
};

struct OperatorSettings;

/// Reads every `*.json`, `*.jsonc` and recording under `folders`, of which the first is the built-in one.
/// `native_probes` are the names of the compiled probes. Throws InputError with the file, position and
/// nearest valid word.
Catalog load_catalog(const std::vector<std::filesystem::path>& folders,
                     const std::set<std::string>& native_probes, const OperatorSettings& settings);

}  // namespace conform
