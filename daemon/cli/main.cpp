#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>

#include "cli/commands.hpp"
#include "server/config.hpp"

int main(int argc, char** argv) try {
  namespace cli = ringfeed::cli;
  CLI::App app("A data loader for PyTorch that runs as one daemon per node.", "ringfeed");
  app.set_version_flag("--version", RINGFEED_VERSION);
  app.require_subcommand(1);

  cli::ServeArguments arguments;
  const auto add_command = [&](const char* name, const char* purpose) {
    auto* command = app.add_subcommand(name, purpose);
    command
        ->add_option("--socket", arguments.socket, "The control socket (default: RINGFEED_SOCKET, or the user's own)")
        ->type_name("PATH");
    return command;
  };

  auto* serve = add_command("serve", "Run the daemon")->callback([&] { cli::serve(arguments); });
  serve->add_option("--config", arguments.config, "A YAML file of settings")->type_name("FILE");
  serve->add_option("--workers", arguments.workers, "Decoder threads (default: one per usable CPU)")
      ->check(CLI::Range(1, ringfeed::server::max_workers));
  serve->add_option("--cache", arguments.cache, "Memory for what is kept between runs, such as 8G")->type_name("SIZE");
  serve->add_flag("--private", arguments.is_private, "Move to the background, and exit when idle");

  bool as_json = false;
  add_command("status", "Show the daemon and its loaders")
      ->callback([&] { cli::status(arguments.socket, as_json); })
      ->add_flag("--json", as_json, "Print JSON");
  add_command("stop", "Shut the daemon down")->callback([&] { cli::stop(arguments.socket); });

  CLI11_PARSE(app, argc, argv);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "ringfeed: " << error.what() << '\n';
  return 1;
}
