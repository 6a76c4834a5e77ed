#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>

#include "cli/commands.hpp"
#include "server/config.hpp"
#include "server/plain_text.hpp"

int main(int argc, char** argv) try {
  namespace cli = ringfeed::cli;
  CLI::App app("A data loader for PyTorch that runs as one daemon per node.", "ringfeed");
  app.set_version_flag("--version", RINGFEED_VERSION);
  app.require_subcommand(1);

  std::string socket;
  const auto add_command = [&](const char* name, const char* purpose) {
    auto* command = app.add_subcommand(name, purpose);
    command->add_option("--socket", socket, "The control socket (default: RINGFEED_SOCKET, or the user's own)")
        ->type_name("PATH");
    return command;
  };

  cli::ServeArguments settings;
  auto* serve = add_command("serve", "Run the daemon")->callback([&] { cli::serve(socket, settings); });
  serve->add_option("--config", settings.config, "A YAML file of settings")->type_name("FILE");
  serve->add_option("--workers", settings.workers, "Decoder threads (default: one per usable CPU)")
      ->check(CLI::Range(1, ringfeed::server::max_workers));
  serve->add_option("--cache", settings.cache, "Memory for what is kept between runs, such as 8G")->type_name("SIZE");
  serve->add_flag("--private", settings.is_private, "Move to the background, and exit when idle");

  bool as_json = false;
  add_command("status", "Show the daemon and its loaders")
      ->callback([&] { cli::status(socket, as_json); })
      ->add_flag("--json", as_json, "Print JSON");

  cli::TopArguments pace;
  auto* top =
      add_command("top", "Watch each rank's rate and what holds it up")->callback([&] { cli::top(socket, pace); });
  top->add_option("-d,--interval", pace.interval, "Seconds between views (default: 1)")
      ->check(CLI::Range(0.01, 86400.0));
  top->add_option("-n,--count", pace.count, "Print so many views, as plain text (default: 1, unless on a terminal)")
      ->check(CLI::Range(1, 1'000'000'000));

  add_command("stop", "Shut the daemon down")->callback([&] { cli::stop(socket); });

  cli::Target target;
  const auto add_reader = [&](const char* name, const char* purpose) {
    auto* command = add_command(name, purpose);
    command->add_option("DATASET", target.words, "A folder of images, shards, arrays, or a named dataset")->required();
    command->add_option("--config", target.config, "Take the named dataset from this file, not from the daemon's")
        ->type_name("FILE");
    command
        ->add_option("--transform", target.transform, "Steps as in the config file: '[resize: 256, center_crop: 224]'")
        ->type_name("YAML");
    return command;
  };

  bool all_good = true;
  add_reader("check", "Read every sample, and list the bad ones and the classes")->callback([&] {
    all_good = cli::check(socket, target);
  });

  cli::PreviewArguments grid;
  auto* preview =
      add_reader("preview", "Draw a grid of augmented samples")->callback([&] { cli::preview(socket, target, grid); });
  preview->add_option("-o,--output", grid.output, "The PNG to write")->type_name("FILE")->required();
  preview->add_option("-n,--count", grid.count, "Samples to draw (default: 24)")->check(CLI::Range(1, 1024));
  preview->add_option("--seed", grid.seed, "Chooses the samples and their augmentations (default: 0)");

  CLI11_PARSE(app, argc, argv);
  return all_good ? 0 : 2;
} catch (const std::exception& error) {
  std::cerr << "ringfeed: " << ringfeed::server::plain(error.what()) << '\n';
  return 1;
}
