#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ringfeed/store.hpp"
#include "wire/messages.hpp"

namespace ringfeed::client {

/// Carries one distributed loader's offers between nodes, through the job's store. It never waits.
/// Blobs are stored by their content, so weights that all ranks set cross the network once per node.
class Courier {
 public:
  /// Says which daemon this rank uses. Each rank's nth courier for a job and name shares keys with the others' nth.
  Courier(std::shared_ptr<Store> store, const wire::Join& self, std::string daemon);
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  /// Other ranks may still read its keys, and the store may be gone. So the next loader of this name removes them.
  ~Courier();

  /// Whether `rank` is known to use another daemon.
  bool is_elsewhere(int rank);

  /// Starts on this rank's next meeting.
  void begin(const wire::Offer& own);
  /// Puts this rank's offer into the store, unless it is there.
  void publish();
  /// Another rank's offer, if all of it has been published.
  std::optional<wire::Offer> fetch(int rank);
  /// After the meeting: removes what this rank stored for earlier ones. In a job that is `spread` over nodes, it also
  /// says that it needs nothing more.
  void finish(bool spread);
  bool has_finished(int rank);

  /// Tells the other nodes that the loader cannot meet again. The first reason stays.
  void report_failure(const std::string& reason);
  std::optional<std::string> failure();

 private:
  std::string daemon_key(const std::string& rank) const;
  std::string key(const char* kind, const std::string& name) const;
  void put(const std::string& key, std::string_view value);
  void upload(const wire::Blob& blob);
  std::optional<wire::Blob> download(const std::string& fingerprint, std::size_t size);

  const std::shared_ptr<Store> store_;
  const std::string loader_;
  std::string prefix_;
  const std::string rank_;
  const std::string daemon_;
  std::map<int, bool> elsewhere_;

  // Of the present meeting.
  std::int64_t meeting_ = 0;
  std::optional<wire::Offer> unpublished_;
  std::map<std::string, wire::Blob> blobs_;
  std::vector<std::string> keys_;
  std::vector<std::string> earlier_keys_;
};

}  // namespace ringfeed::client
