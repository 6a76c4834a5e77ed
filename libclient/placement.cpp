#include "client/placement.hpp"

#include <fmt/format.h>

#include <charconv>
#include <optional>

#include "client/entropy.hpp"
#include "client/locate.hpp"
#include "ringfeed/error.hpp"
#include "spec/rules.hpp"

namespace ringfeed::client {
namespace {

std::optional<int> number(const char* name) {
  const auto text = variable(name);
  if (!text) return {};
  int value = 0;
  const auto [end, code] = std::from_chars(text->data(), text->data() + text->size(), value);
  if (code != std::errc() || *end != 0) throw ArgumentError(fmt::format("{} is \"{}\", not a number.", name, *text));
  return value;
}

std::optional<Placement> from_launcher() {
  if (const auto rank = number("RANK"), size = number("WORLD_SIZE"); rank && size) return Placement{*rank, *size};
  // A batch script sees the job's task count too, but is one process unless it calls srun.
  const auto tasks = number(
      variable("SLURM_STEP_NUM_TASKS") || variable("ENVIRONMENT") == "BATCH" ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS");
  if (const auto rank = number("SLURM_PROCID"); rank && tasks) return Placement{*rank, *tasks};
  return {};
}

std::string attempt() { return variable("TORCHELASTIC_RESTART_COUNT").value_or("0"); }

}  // namespace

Placement find_placement(const Options& options) {
  const auto launcher = options.rank && options.world_size ? std::nullopt : from_launcher();
  if (options.world_size > 1 && !options.rank && !launcher) {
    throw ArgumentError("world_size is given, but no rank is: pass rank too.");
  }
  const Placement placement{options.rank.value_or(launcher ? launcher->rank : 0),
                            options.world_size.value_or(launcher ? launcher->world_size : 1)};
  spec::validate(spec::Batching{.rank = placement.rank, .world_size = placement.world_size});
  return placement;
}

std::string identify_job(const Options& options) {
  if (!options.store) return label_job(options);
  const auto nonce = options.store->set_once("ringfeed/job/" + attempt(), fmt::format("{:016x}", random_bits()));
  return options.job.empty() ? nonce : fmt::format("{}-{}", options.job, nonce);
}

std::string label_job(const Options& options) {
  if (!options.job.empty()) return options.job;
  if (const auto port = variable("MASTER_PORT")) {
    return fmt::format("{}:{}/{}", variable("MASTER_ADDR").value_or(""), *port, attempt());
  }
  if (const auto id = variable("SLURM_JOB_ID"))
    return fmt::format("slurm-{}.{}", *id, variable("SLURM_STEP_ID").value_or("batch"));
  return "default";
}

}  // namespace ringfeed::client
